"""Decision trees (chapter 3). `mlbook.plotting.plot_tree` draws them."""

from mlbook.tree._cart import DecisionTreeClassifier, DecisionTreeRegressor
from mlbook.tree._export import describe_nodes, export_rules, export_text
from mlbook.tree._impurity import entropy, gain_ratio, gini, information_gain
from mlbook.tree._multiway import C45Classifier, ID3Classifier
from mlbook.tree._plan import by_gain_ratio
from mlbook.tree._prune import choose_leaves
from mlbook.tree._splits import add_entry, best_cut
from mlbook.tree._structure import Tree

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "Tree",
    "add_entry",
    "best_cut",
    "by_gain_ratio",
    "choose_leaves",
    "describe_nodes",
    "entropy",
    "export_rules",
    "export_text",
    "gain_ratio",
    "gini",
    "information_gain",
]
