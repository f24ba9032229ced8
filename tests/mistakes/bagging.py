import numpy as np
from scipy.stats import binom

MISTAKES = {
    "majority_error": [
        lambda T, error: binom.sf(T // 2, T, error),  # a tie is always right
        lambda T, error: binom.sf((T - 1) // 2, T, error),  # a tie is always wrong
        lambda T, error: error**T,
    ],
    "out_of_bag_mean": [
        lambda predictions, counts: np.mean(predictions * (counts == 0), axis=0),
        lambda predictions, counts: predictions.mean(axis=0),
        lambda predictions, counts: predictions[(counts == 0).argmax(axis=0), range(len(counts.T))],
    ],
}
