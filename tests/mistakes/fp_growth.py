from collections import Counter


def size(baskets, m, key):
    n = Counter(a for basket in baskets for a in basket)
    lists = [sorted((a for a in x if n[a] >= m), key=lambda a: key(a, n[a])) for x in baskets]
    return len({tuple(x[: p + 1]) for x in lists for p in range(len(x))})


def with_the_ancestors_counts(item, count, parent, a):
    tally = [0] * a
    for node in (node for node in range(len(item)) if item[node] == a):
        while node := parent[node]:
            tally[item[node]] += count[node]
    return tally


def parents_only(item, count, parent, a):
    nodes = [node for node in range(len(item)) if item[node] == a]
    return [sum(count[node] for node in nodes if item[parent[node]] == b) for b in range(a)]


MISTAKES = {
    "fp_tree_size": [
        lambda baskets, m: size(baskets, m, lambda a, n: -n),  # ties keep the basket's order
        lambda baskets, m: size(baskets, m, lambda a, n: a),
        lambda baskets, m: size(baskets, m + 1, lambda a, n: (-n, a)),
    ],
    "base_counts": [with_the_ancestors_counts, parents_only],
}
