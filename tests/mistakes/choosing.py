import numpy as np
from scipy.stats import binom


def difference(y, a, b):
    return np.mean(a != y) - np.mean(b != y)


def unpaired(y, a, b):
    return difference(y, a, b), np.sqrt((np.var(a != y) + np.var(b != y)) / len(y))


def by_disagreement(y, a, b):
    return difference(y, a, b), np.sqrt((np.mean(a != b) - difference(y, a, b) ** 2) / len(y))


MISTAKES = {
    "paired_difference": [unpaired, by_disagreement],
    "sign_test": [
        lambda only_a, only_b: binom.cdf(min(only_a, only_b), only_a + only_b, 0.5),
        lambda only_a, only_b: 2 * binom.cdf(min(only_a, only_b), only_a + only_b, 0.5),
    ],
}
