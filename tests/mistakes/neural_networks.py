import numpy as np


def epoch(X, y, is_mistake=lambda margin: margin <= 0, bias_step=1):
    w, b = np.zeros(X.shape[1]), 0
    for x, label in zip(X, y, strict=True):
        if is_mistake(label * (w @ x + b)):
            w, b = w + label * x, b + bias_step * label
    return np.append(w, b)


MISTAKES = {
    "perceptron_epoch": [
        lambda X, y: epoch(X, y, is_mistake=lambda margin: margin < 0),
        lambda X, y: epoch(X, y, bias_step=-1),
        lambda X, y: np.append(y @ X, y.sum()),
    ],
    "hinge_weights": [
        lambda knots, heights: np.diff(heights) / np.diff(knots),
        lambda knots, heights: np.diff(np.diff(heights), prepend=0),
    ],
}
