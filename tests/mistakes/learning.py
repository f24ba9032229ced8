import numpy as np

MISTAKES = {
    "bayes_decision": [
        lambda posterior, cost: posterior.argmax(axis=1),
        lambda posterior, cost: (posterior @ cost.T).argmin(axis=1),
    ],
    "auc": [
        lambda y, s: np.mean(s[y == 1][:, None] > s[y == -1]),
        lambda y, s: np.mean(s[y == 1][:, None] >= s[y == -1]),
    ],
}
