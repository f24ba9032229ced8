"""A fitted tree in words."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mlbook._validation import check_integer
from mlbook.tree._base import BaseTree
from mlbook.tree._model_tree import ModelTreeRegressor
from mlbook.tree._structure import EQUALS, LEAF, MULTIWAY

Names = Sequence[Any] | None


class Description(NamedTuple):
    """One node, for printing or drawing."""

    node: int
    depth: int
    condition: str  # what is true of the rows that come here from the parent; "" at the root
    answer: str  # what the node would predict
    evidence: str
    is_leaf: bool
    is_cut_off: bool  # it has children, but they are below max_depth


def describe_nodes(
    model: BaseTree,
    feature_names: Names = None,
    class_names: Names = None,
    max_depth: int | None = None,
) -> Iterator[Description]:
    """Each node, followed by its children's subtrees in order."""
    if not isinstance(model, BaseTree):
        raise TypeError(f"This needs a tree from mlbook.tree; got {type(model).__name__}.")
    check_is_fitted(model)
    tree = model.tree_
    names = _names("feature_names", feature_names, model._schema.names)
    classes = _names("class_names", class_names, getattr(model, "classes_", []))
    deepest = math.inf if max_depth is None else check_integer("max_depth", max_depth, 0)
    categories = [list(known or ()) for known in model._schema.categories]
    pending = [(0, 0, 0, "")]
    while pending:
        node, parent, depth, condition = pending.pop()
        is_leaf = bool(tree.kind[node] == LEAF)
        is_cut_off = not is_leaf and depth >= deepest
        verdict = _verdict(model, node, parent, names, classes)
        yield Description(node, depth, condition, *verdict, is_leaf, is_cut_off)
        if not (is_leaf or is_cut_off):
            j = tree.feature[node]
            conditions = _conditions(model, node, names[j], categories[j])
            pairs = zip(tree.children(node), conditions, strict=True)
            pending += reversed([(child, node, depth + 1, text) for child, text in pairs])


def export_text(
    decision_tree: BaseTree,
    *,
    feature_names: Names = None,
    class_names: Names = None,
    max_depth: int | None = 10,
) -> str:
    """The tree as an outline, with the names of its columns and categories.

    A leaf shows its class with that class's weight out of the whole, or its mean or line
    and its weight.

    >>> from mlbook.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2], [2], [2]], ["a", "b", "b", "a"])
    >>> print(export_text(model, feature_names=["size"]))
    size <= 1.5: a (1 of 1)
    size > 1.5: b (2 of 3)
    """
    lines = []
    for node in describe_nodes(decision_tree, feature_names, class_names, max_depth):
        line = "|   " * (node.depth - 1) + (node.condition or "all rows")
        if node.is_leaf or node.is_cut_off:
            more = " ..." if node.is_cut_off else ""
            lines.append(f"{line}: {node.answer} ({node.evidence}){more}")
        elif node.depth:
            lines.append(line)
    return "\n".join(lines)


def export_rules(
    decision_tree: BaseTree, *, feature_names: Names = None, class_names: Names = None
) -> list[str]:
    """One if-then rule for each leaf."""
    rules: list[str] = []
    path: list[str] = []
    for node in describe_nodes(decision_tree, feature_names, class_names):
        path[node.depth :] = [node.condition]
        if node.is_leaf:
            premise = " and ".join(f"({c})" if c.endswith(" or missing") else c for c in path[1:])
            rules.append(f"if {premise} then {node.answer}" if premise else f"always {node.answer}")
    return rules


def _conditions(model: BaseTree, node: int, name: str, categories: list[Any]) -> list[str]:
    tree = model.tree_
    threshold = tree.threshold[node]
    if tree.kind[node] == MULTIWAY:
        return [f"{name} = {_value(categories[tree.category[c]])}" for c in tree.children(node)]
    if tree.kind[node] == EQUALS:
        return [f"{name} {sign} {_value(categories[int(threshold)])}" for sign in ("=", "!=")]
    if threshold == math.inf:
        return [f"{name} is known", f"{name} is missing"]
    number = _rounded(threshold, tree.margin[node] / 10)
    conditions = [f"{name} <= {number}", f"{name} > {number}"]
    if model._has_gaps[tree.feature[node]] and tree.gap_branch[node] >= 0:
        conditions[tree.gap_branch[node]] += " or missing"
    return conditions


def _names(parameter: str, given: Names, own: Any) -> list[str]:
    if given is not None and len(given) != len(own):
        raise ValueError(f"{parameter} has {len(given)} names, but the model needs {len(own)}.")
    return list(map(str, own if given is None else given))


def _verdict(
    model: BaseTree, node: int, parent: int, names: list[str], classes: list[str]
) -> tuple[str, str]:
    tree = model.tree_
    value, weight = tree.value[node], tree.weighted_n_node_samples[node]
    if classes:
        counts = (_rounded(w, 0.05) for w in (value.max() * weight, weight))
        return classes[value.argmax()], " of ".join(counts)
    spread = math.sqrt(abs(tree.impurity[parent]))  # a second-order tree's costs are negative
    evidence = f"n = {_rounded(weight, 0.05)}"
    if isinstance(model, ModelTreeRegressor):
        return _formula(model, node, names, spread / 10), evidence
    return _rounded(value[0], spread / 10), evidence


def _formula(model: ModelTreeRegressor, node: int, names: list[str], tolerance: float) -> str:
    """The intercept suits the slopes as they are printed, even if a term is a timestamp."""
    slopes = np.array([float(f"{slope:.4g}") for slope in model.slopes_[node]])
    intercept, mean = float(model._intercepts(slopes, node)), model.tree_.value[node, 0]
    rounding = 1e-14 * (abs(mean) + abs(mean - intercept))
    text = _rounded(intercept if abs(intercept) > rounding else 0, max(tolerance, rounding))
    for slope, term in zip(slopes, model._term_names(names), strict=True):
        if slope:
            text += f" {'-' if slope < 0 else '+'} {_rounded(abs(slope), 0)} * {term}"
    return text


def _value(category: Any) -> str:
    text = _rounded(category, 0) if isinstance(category, float) else str(category)
    return text if text and text == text.strip() else repr(text)


def _rounded(number: float, tolerance: float) -> str:
    """Four significant digits, or as many more as it takes to come within the tolerance."""
    texts = (f"{number:.{digits}g}" for digits in range(4, 18))
    close = float(next(text for text in texts if abs(float(text) - number) <= tolerance))
    return repr(close).removesuffix(".0")
