from itertools import combinations


def measures(baskets, holds, A, B):
    both, left, right = (sum(holds(S, x) for x in baskets) / len(baskets) for S in (A | B, A, B))
    return both, both / left, both / (left * right)


def joined(frequent):
    return [(*a, b[-1]) for a, b in combinations(frequent, 2) if a[:-1] == b[:-1]]


MISTAKES = {
    "rule_measures": [
        lambda baskets, A, B: measures(baskets, set.issubset, B, A),
        lambda baskets, A, B: measures(baskets, lambda S, x: bool(S & x), A, B),
    ],
    "apriori_candidates": [
        joined,
        lambda frequent: [itemset for itemset in joined(frequent) if itemset[1:] in frequent],
    ],
}
