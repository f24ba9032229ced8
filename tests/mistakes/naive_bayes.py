import numpy as np

MISTAKES = {
    "word_probabilities": [
        lambda counts, lam: (counts + lam) / (counts.sum() + lam * len(counts)),
        lambda counts, lam: (counts.sum(0) + lam) / (counts.sum() + lam),
        lambda counts, lam: ((counts > 0).sum(0) + lam) / (counts.sum() + lam * counts.shape[1]),
    ],
    "posterior": [
        lambda s: np.exp(s) / (np.exp(s).sum(axis=1, keepdims=True) + 1e-300),
        lambda s: np.exp(s - s.max()) / (np.exp(s - s.max()).sum(axis=1, keepdims=True) + 1e-300),
    ],
}
