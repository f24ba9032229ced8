import numpy as np


def kink_by(error):
    def best_kink(x, y):
        n = min(range(3, len(x) - 2), key=lambda n: error(x[:n], y[:n]) + error(x[n:], y[n:]))
        return (x[n - 1] + x[n]) / 2

    return best_kink


def stops_early(node, x, y):
    as_leaf = np.sum((y - node[0]) ** 2)
    if len(node) == 1:
        return as_leaf
    sides = [(node[2], x <= node[1]), (node[3], x > node[1])]
    if sum(np.sum((y[side] - child[0]) ** 2) for child, side in sides) >= as_leaf:
        return as_leaf
    return sum(stops_early(child, x[side], y[side]) for child, side in sides)


def refits_the_means(node, x, y):
    if len(node) == 1 or not len(y):
        return len(y) and len(y) * y.var()
    left = x <= node[1]
    return refits_the_means(node[2], x[left], y[left]) + refits_the_means(
        node[3], x[~left], y[~left]
    )


MISTAKES = {
    "best_kink": [
        kink_by(lambda x, y: len(y) * y.var()),
        kink_by(lambda x, y: np.var(y - np.polyval(np.polyfit(x, y, 1), x))),
    ],
    "pruned_error": [stops_early, refits_the_means],
}
