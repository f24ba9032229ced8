"""ID3 and C4.5: one branch for each category."""

import math

from sklearn.utils import Tags

from mlbook._validation import Schema, check_integer, check_real
from mlbook.tree._base import BaseTreeClassifier
from mlbook.tree._plan import Plan, by_gain, by_gain_ratio
from mlbook.tree._structure import MULTIWAY


class C45Classifier(BaseTreeClassifier):
    """A tree that splits on the best gain ratio among the features of at least average gain.

    A categorical column gets a branch for each value, and a numeric one the threshold of greatest
    gain. A row with a gap goes down every branch, in proportion to the branches' weights, both
    in fitting and in prediction. A category that a node has not seen gets that node's answer.
    A categorical column is taken for an identifier, and left out, if it has over 10 values and
    more than one for every two known rows.

    Parameters
    ----------
    min_gain : float, default=0.0
        A node is not split if the chosen feature gains fewer bits than this.
    max_depth : int, optional
    min_samples_leaf : int, default=1
        At least two branches of a split must get this many rows whose value is known.
    ccp_alpha : float, default=0.0
        Prune by `C(T) + α |T|`, with α = ccp_alpha × the total weight. See also `prune`.

    Attributes
    ----------
    tree_ : Tree
    classes_, n_classes_, feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = C45Classifier().fit([["sun"], ["sun"], ["sun"], ["rain"]], [1, 1, 1, 0])
    >>> model.predict_proba([["rain"], [None]]).tolist()
    [[1.0, 0.0], [0.25, 0.75]]
    """

    _category_kind, _few_categories = MULTIWAY, 10.0
    _choose = staticmethod(by_gain_ratio)

    def __init__(
        self,
        *,
        min_gain: float = 0.0,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.min_gain = min_gain
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.ccp_alpha = ccp_alpha

    def _plan(self, n_rows: int, n_features: int, total_weight: float) -> Plan:
        depth = self.max_depth
        return Plan(
            "entropy",
            choose=self._choose,
            share_gaps=True,
            max_depth=math.inf if depth is None else check_integer("max_depth", depth, 1),
            min_leaf=check_integer("min_samples_leaf", self.min_samples_leaf, 1),
            min_node_gain=check_real("min_gain", self.min_gain, minimum=0),
        )


class ID3Classifier(C45Classifier):
    """A tree that splits on the greatest information gain, and takes every column as categories.

    Like the textbook's, it prefers an identifier to any real feature, so drop such columns.
    Gaps, unseen categories, the other parameters and the attributes are as in `C45Classifier`.

    Parameters
    ----------
    max_categories : int, default=32
        A numeric column with more distinct values than this is refused.

    Examples
    --------
    >>> xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> [ID3Classifier(min_gain=gain).fit(*xor).get_n_leaves() for gain in (0, 0.01)]
    [4, 1]
    """

    _few_categories = math.inf
    _choose = staticmethod(by_gain)

    def __init__(
        self,
        *,
        min_gain: float = 0.0,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        ccp_alpha: float = 0.0,
        max_categories: int = 32,
    ) -> None:
        super().__init__(
            min_gain=min_gain,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            ccp_alpha=ccp_alpha,
        )
        self.max_categories = max_categories

    def _new_schema(self) -> Schema:
        remedy = (
            "Use C4.5 (C45Classifier), which finds thresholds, or bin the column "
            "(sklearn.preprocessing.KBinsDiscretizer), or raise max_categories."
        )
        return Schema(check_integer("max_categories", self.max_categories, 1), remedy)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
