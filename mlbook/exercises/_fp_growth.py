"""The self-checking exercises of chapter 19."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlbook.exercises._checker import Exercise
from mlbook.patterns import fp_tree


def _size_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"baskets": [["a", "b"], ["b", "a"]], "m": 1}
    yield {"baskets": [["a", "c"], ["b", "c"], ["c"], ["a", "c"]], "m": 2}
    for n in range(3, 21):
        baskets = [rng.permutation(list("abcdef"))[: rng.integers(1, 5)].tolist() for _ in range(n)]
        yield {"baskets": baskets, "m": 1 + n // 3}


def _tree_size(baskets: list[list[str]], m: int) -> int:
    return len(fp_tree(baskets, m / len(baskets)).nodes) - 1


def _base_cases(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    yield {"item": [-1, 0, 1], "count": [0, 3, 2], "parent": [-1, 0, 1], "a": 1}
    for n in range(3, 22):
        baskets = [np.flatnonzero(row).tolist() for row in rng.random((n, 4)) < 0.6]
        nodes = fp_tree([*baskets, [0, 1, 2, 3]], 1 / (n + 1), order=range(4)).nodes[1:]
        item, count, parent, _ = zip((-1, 0, -1, None), *nodes, strict=True)
        yield {"item": list(item), "count": list(count), "parent": list(parent), "a": 2 + n % 2}


def _base_counts(item: list[int], count: list[int], parent: list[int], a: int) -> list[int]:
    paths: list[set[int]] = [set()]
    for node in range(1, len(item)):
        paths.append(paths[parent[node]] | {item[node]})
    ends = [node for node in range(len(item)) if item[node] == a]
    return [sum(count[node] for node in ends if b in paths[node]) for b in range(a)]


EXERCISES = {
    "fp_tree_size": Exercise(_size_cases, _tree_size),
    "base_counts": Exercise(_base_cases, _base_counts),
}
