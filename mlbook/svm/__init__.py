"""Support vector machines and kernels (chapters 9 and 10)."""

from mlbook.svm._kernels import (
    GaussianKernel,
    Kernel,
    LinearKernel,
    PolynomialKernel,
    SigmoidKernel,
)
from mlbook.svm._smo import (
    Dual,
    choose_first,
    choose_second,
    extremes,
    intercept,
    smo_steps,
    take_step,
    update_pairs,
)
from mlbook.svm._svc import SVC

__all__ = [
    "SVC",
    "Dual",
    "GaussianKernel",
    "Kernel",
    "LinearKernel",
    "PolynomialKernel",
    "SigmoidKernel",
    "choose_first",
    "choose_second",
    "extremes",
    "intercept",
    "smo_steps",
    "take_step",
    "update_pairs",
]
