"""Slow, direct versions of the tree algorithms, written from their definitions."""

from itertools import pairwise, product

import numpy as np

from mlbook.tree import describe_nodes


def as_dict(model):
    """{column: {category: subtree or label}}, for a multiway tree."""
    path = [{}]
    for node in describe_nodes(model):
        if node.depth:
            column, category = node.condition.split(" = ")
            subtree = node.answer if node.is_leaf else {}
            path[node.depth - 1].setdefault(column, {})[category] = subtree
            path[node.depth :] = [subtree]
    return path[0]


def cost(y, w, criterion):
    """Weight × impurity."""
    if criterion == "squared_error":
        return w @ (y - np.average(y, weights=w)) ** 2
    p = np.array([w[y == c].sum() for c in set(y)]) / w.sum()
    return (
        w.sum() * {"gini": 1 - p @ p, "entropy": -p @ np.log2(p), "error": 1 - p.max()}[criterion]
    )


def binary_questions(x, is_category):
    """Every set of rows that CART may send left."""
    values, gaps = np.unique(x[~np.isnan(x)]), np.isnan(x)
    if is_category:
        return [*(x == a for a in values), ~gaps]
    return [(x <= s) | (gaps & gaps_left) for s in values for gaps_left in (False, True)]


def c45(X, y, parts, is_category):
    """A function from a row to its class shares."""
    shares = np.bincount(y, parts, minlength=3) / parts.sum()
    offers = []
    for j, x in enumerate(X.T if len(set(y)) > 1 else ()):
        known = ~np.isnan(x)
        values = np.unique(x[known])
        if is_category[j]:
            splits = [[lambda v, a=a: v == a for a in values]]
        else:
            cuts = [(a + b) / 2 for a, b in pairwise(values)]
            splits = [[lambda v, s=s: v <= s, lambda v, s=s: v > s] for s in cuts]
        scored = []
        for tests in splits:
            sides = [test(x) for test in tests]
            sizes = np.array([parts[side].sum() for side in sides])
            if np.sum(sizes > 1 - 1e-9) >= 2:
                after = sum(cost(y[side], parts[side], "entropy") for side in sides)
                gain = cost(y[known], parts[known], "entropy") - after
                p = np.append(sizes, parts[~known].sum()) / parts.sum()
                scored.append((gain, gain / -(p[p > 0] @ np.log2(p[p > 0])), j, tests, sizes))
        if scored:
            offers.append(max(scored, key=lambda offer: round(offer[0], 9)))
    if not offers:
        return lambda row: shares
    average = np.mean([offer[0] for offer in offers])
    eligible = [offer for offer in offers if offer[0] >= average - 1e-10]
    _, _, j, tests, sizes = max(eligible, key=lambda offer: round(offer[1], 9))
    fractions, subtrees = sizes / sizes.sum(), []
    for test, fraction in zip(tests, fractions, strict=True):
        sent = parts * np.where(np.isnan(X[:, j]), fraction, test(X[:, j]))
        subtrees.append(c45(X[sent > 0], y[sent > 0], sent[sent > 0], is_category))

    def predict(row):
        if np.isnan(row[j]):
            return fractions @ [subtree(row) for subtree in subtrees]
        taken = [subtree for test, subtree in zip(tests, subtrees, strict=True) if test(row[j])]
        return taken[0](row) if taken else shares

    return predict


def all_subtrees(tree, node=0):
    """(C(T), |T|) for every way of pruning below the node."""
    found = [(tree.costs()[node], 1)]
    if tree.children(node):
        for choice in product(*(all_subtrees(tree, child) for child in tree.children(node))):
            found.append(tuple(map(sum, zip(*choice, strict=True))))
    return found


def leaf_cost(tree):
    return tree.costs()[tree.n_children == 0].sum()
