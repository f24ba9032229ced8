"""Itemsets and rules by enumeration, in exact arithmetic."""

from collections import Counter
from fractions import Fraction
from itertools import combinations


def subsets(items, longest=None):
    items = list(set(items))
    sizes = range(1, (longest or len(items)) + 1)
    return [frozenset(subset) for size in sizes for subset in combinations(items, size)]


def frequent(baskets, min_count, max_len=None):
    counts = Counter(subset for basket in baskets for subset in subsets(basket, max_len))
    return {itemset: count for itemset, count in counts.items() if count >= min_count}


def confident(counts, n, min_confidence):
    return {
        (left, whole - left): (
            count / n,
            count / counts[left],
            float(Fraction(count * n, counts[left] * counts[whole - left])),
        )
        for whole, count in counts.items()
        for left in subsets(whole)
        if left != whole and Fraction(count, counts[left]) >= min_confidence
    }
