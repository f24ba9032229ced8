import numpy as np


def gain(x, g, h, lam, sides=(False, True), gaps_alone=True, factor=0.5):
    def score(rows):
        return g[rows].sum() ** 2 / (h[rows].sum() + lam)

    values = np.unique(x[~np.isnan(x)])
    lefts = [
        (x <= b) | (np.isnan(x) & gaps_go_left)
        for b in (values if gaps_alone else values[:-1])
        for gaps_go_left in sides
    ]
    best = max(score(left) + score(~left) for left in lefts if not left.all())
    return factor * (best - score(slice(None)))


MISTAKES = {
    "penalised_leaf": [
        lambda G, H, alpha, lam: -(G + alpha) / (H + lam),
        lambda G, H, alpha, lam: -(G - np.sign(G) * alpha) / (H + lam),
        lambda G, H, alpha, lam: -np.sign(G) * max(abs(G) / (H + lam) - alpha, 0),
    ],
    "best_gain": [
        lambda *case: gain(*case, factor=1),
        lambda *case: gain(*case, sides=[False]),
        lambda *case: gain(*case, gaps_alone=False),
    ],
}
