"""Turn users' data into clean arrays, or say what is wrong with it."""

from mlbook._validation.batches import as_batch_labels, check_matrix, check_two_classes
from mlbook._validation.columns import (
    check_columns,
    check_features,
    check_reals,
    check_same_columns,
    column_labels,
    read_columns,
)
from mlbook._validation.distinct import factorize, factorize_by_counting, rank_rows
from mlbook._validation.numbers import (
    as_floats,
    as_numbers,
    as_sparse,
    as_weights,
    check_spread,
    is_finite,
    is_sparse_frame,
    naming_the_cause,
    unframed,
)
from mlbook._validation.parameters import (
    check_integer,
    check_option,
    check_positive,
    check_real,
    count_of,
)
from mlbook._validation.tables import Schema, encode_categories
from mlbook._validation.targets import (
    as_label_array,
    as_labels,
    as_one_target,
    as_targets,
    distinct_labels,
    has_gaps,
    weigh_classes,
)

__all__ = [
    "Schema",
    "as_batch_labels",
    "as_floats",
    "as_label_array",
    "as_labels",
    "as_numbers",
    "as_one_target",
    "as_sparse",
    "as_targets",
    "as_weights",
    "check_columns",
    "check_features",
    "check_integer",
    "check_matrix",
    "check_option",
    "check_positive",
    "check_real",
    "check_reals",
    "check_same_columns",
    "check_spread",
    "check_two_classes",
    "column_labels",
    "count_of",
    "distinct_labels",
    "encode_categories",
    "factorize",
    "factorize_by_counting",
    "has_gaps",
    "is_finite",
    "is_sparse_frame",
    "naming_the_cause",
    "rank_rows",
    "read_columns",
    "unframed",
    "weigh_classes",
]
