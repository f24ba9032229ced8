import numpy as np


def kept(scores, patience, ties_count=False, resets=True):
    best, waited = 0, 0
    for t in range(1, len(scores)):
        if scores[t] > scores[best] or (ties_count and scores[t] == scores[best]):
            best, waited = t, 0 if resets else waited
        elif (waited := waited + 1) > patience:
            break
    return best + 1


MISTAKES = {
    "hidden_delta": [
        lambda W, delta, a: W.T @ delta,
        lambda W, delta, a: W @ delta * (1 - a**2),
        lambda W, delta, a: W.T @ delta * (1 - np.tanh(a) ** 2),
        lambda W, delta, a: W.T @ delta * a * (1 - a),
    ],
    "kept_epoch": [
        lambda scores, patience: np.argmax(scores) + 1,
        lambda scores, patience: kept(scores, patience - 1),
        lambda scores, patience: kept(scores, patience, ties_count=True),
        lambda scores, patience: kept(scores, patience, resets=False),
    ],
}
