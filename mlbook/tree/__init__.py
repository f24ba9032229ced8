"""Decision trees (chapters 3 and 16). `mlbook.plotting.plot_tree` draws them."""

from mlbook.tree._cart import DecisionTreeClassifier, DecisionTreeRegressor
from mlbook.tree._choose import draw_features
from mlbook.tree._export import describe_nodes, export_rules, export_text
from mlbook.tree._histograms import best_bin
from mlbook.tree._impurity import entropy, gain_ratio, gini, information_gain
from mlbook.tree._lines import add_row
from mlbook.tree._model_tree import ModelTreeRegressor
from mlbook.tree._multiway import C45Classifier, ID3Classifier
from mlbook.tree._plan import by_gain_ratio
from mlbook.tree._prune import choose_leaves, reduce_error
from mlbook.tree._purity import leaf_score, leaf_value
from mlbook.tree._splits import add_entry, best_cut
from mlbook.tree._structure import Tree

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "ModelTreeRegressor",
    "Tree",
    "add_entry",
    "add_row",
    "best_bin",
    "best_cut",
    "by_gain_ratio",
    "choose_leaves",
    "describe_nodes",
    "draw_features",
    "entropy",
    "export_rules",
    "export_text",
    "gain_ratio",
    "gini",
    "information_gain",
    "leaf_score",
    "leaf_value",
    "reduce_error",
]
