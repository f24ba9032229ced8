import numpy as np
from scipy.special import expit


def gradient(theta, X, z, lam, sign=1, average=np.mean, intercept_price=0):
    rows = np.c_[X, np.ones(len(X))]
    risk = average(sign * (expit(rows @ theta) - z)[:, None] * rows, axis=0)
    return risk + lam * np.append(theta[:-1], intercept_price * theta[-1])


@np.errstate(all="ignore")
def log_of_softmax(f):
    return np.log(np.exp(f) / np.exp(f).sum())


MISTAKES = {
    "logistic_gradient": [
        lambda *case: gradient(*case, sign=-1),
        lambda *case: gradient(*case, average=np.sum),
        lambda *case: gradient(*case, intercept_price=1),
    ],
    "log_softmax": [log_of_softmax, lambda f: log_of_softmax(f - f.max())],
}
