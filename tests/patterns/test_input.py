"""Baskets as users hold them."""

import csv
import datetime
import io
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from mlbook.patterns import _baskets, apriori
from tests.patterns.reference import frequent


def one_hot(baskets):
    return pd.crosstab(*(lambda items: (items.index, items))(pd.Series(baskets).explode())) > 0


def ragged_file(baskets):
    return io.StringIO("\n".join(",".join(basket + [""] * (4 - len(basket))) for basket in baskets))


def reused_list(baskets):
    shared = []
    for basket in baskets:
        shared[:] = basket
        yield shared


def grouped(baskets):
    rows = [(n, item) for n, basket in enumerate(baskets) for item in basket]
    return ((item for _, item in group) for _, group in groupby(rows, lambda row: row[0]))


FORMS = {
    "sets": lambda b: map(frozenset, b),
    "repeats": lambda b: [basket * 2 for basket in b],
    "arrays": lambda b: list(map(np.array, b)),
    "series": pd.Series,
    "a series each": lambda b: map(pd.Series, b),
    "an index each": lambda b: map(pd.Index, b),
    "unique in groups": lambda b: pd.Series(b).explode().astype("string").groupby(level=0).unique(),
    "categories": lambda b: map(pd.Categorical, b),
    "reused list": reused_list,
    "iterators": grouped,
    "padded with NaN": lambda b: pd.read_csv(ragged_file(b), header=None).to_numpy(),
    "padded with empty text": lambda b: csv.reader(ragged_file(b)),
    "other gaps": lambda b: [[*basket, None, pd.NA, pd.NaT, float("nan")] for basket in b],
    "one-hot": one_hot,
    "by rows": lambda b: pd.DataFrame(one_hot(b).values.copy("C"), None, one_hot(b).columns),
    "integers": lambda b: one_hot(b).astype(int),
    "floats": lambda b: one_hot(b).astype(float),
    "nullable": lambda b: one_hot(b).astype("boolean"),
    "mixed": lambda b: one_hot(b).astype({"I1": int, "I2": "Float64"}),
    "sparse": lambda b: one_hot(b).astype(pd.SparseDtype(bool, False)),
    "repeated column": lambda b: pd.concat([one_hot(b), one_hot(b).I2], axis=1),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block", [2, 10**6])
def test_every_form_gives_the_same_answer(miner, nine, monkeypatch, form, block):
    expected = list(apriori(nine, 2 / 9).items())
    monkeypatch.setattr(_baskets, "BLOCK_BASKETS", block)
    monkeypatch.setattr(_baskets, "BLOCK_CELLS", 9 * block)
    found = miner(FORMS[form](nine), 2 / 9)
    assert list(found.items()) == expected
    assert {type(item) for itemset in found for item in itemset} == {str}


def test_a_sparse_matrix_has_column_numbers_for_items(miner, nine):
    matrix = scipy.sparse.csr_matrix(one_hot(nine).to_numpy(int))
    assert miner(matrix, 0.2) == frequent([[int(i[1]) - 1 for i in b] for b in nine], 2)


def test_items_of_any_hashable_type(miner):
    basket = [0, "0", (0, "a"), (0, 1), frozenset("ab"), b"x", 2.5, datetime.date.min, object()]
    assert miner([basket, basket[:5]], 0.5) == frequent([basket, basket[:5]], 1)


def test_an_array_of_dates_holds_dates(miner):
    days = np.array(["2024-01-01", "2024-01-02"], "datetime64[ns]")
    assert miner([days, days[:1]], 1.0) == {frozenset(days[:1]): 2}


TABLE = pd.DataFrame({"tea": [1, 0, 1], "jam": [1, 1, 0]})


@pytest.mark.parametrize(
    ("transactions", "message"),
    [
        (["tea,jam", "tea"], "Basket 0, 'tea,jam', is a string"),
        ([["tea"], np.str_("jam")], "Basket 1.* is a string"),
        ("baskets.csv", "iterable of baskets"),
        ({"ann": ["tea"]}, "values"),
        (pd.Series(["tea,jam", None]).str.split(","), "Basket 1.* is a gap"),
        ([1, 2], "single value"),
        ([{"tea": 1, "jam": 0}], "mapping"),
        ([[["tea"]]], "hashable"),
        ([], "no baskets"),
        (TABLE[:0], "no baskets"),
        (TABLE.replace(0, np.nan), r"column 'tea' has a gap at row 1.*fillna"),
        (TABLE.astype("boolean").mask(TABLE == 0), "column 'tea' has a gap at row 1"),
        (TABLE.assign(jam=[1, 1, 3]), "column 'jam' has 3 at row 2"),
        (pd.DataFrame({"item": ["tea", "jam"]}), "column 'item' has 'tea'.*groupby"),
        (TABLE.assign(day=pd.Timestamp(0)), "column 'day'"),
        (TABLE.to_numpy(), "without column names"),
        ((TABLE > 0).to_numpy().tolist(), "without column names"),
        ([[0, 1, 1], [1, 0, 0], [1, 1, 1]], "without column names"),
        (scipy.sparse.csr_array([[0, 2]]), "column 1 has 2"),
    ],
)
def test_errors_name_the_cause(miner, transactions, message):
    with pytest.raises((TypeError, ValueError), match=message):
        miner(transactions, 0.5)


@pytest.mark.parametrize("support", [1, 2, np.int64(5), 20.0, 0, -0.1, np.nan, True])
def test_a_count_is_not_a_support(miner, nine, support):
    with pytest.raises(ValueError, match=r"min_support is a fraction.*not a count"):
        miner(nine, support)


@pytest.mark.parametrize("option", ["min_support", "max_len", "max_itemsets"])
@pytest.mark.parametrize("value", [0, "5%"])
def test_parameters_out_of_range(miner, nine, option, value):
    with pytest.raises(ValueError, match=option):
        miner(nine, **{"min_support": 0.5, option: value})
