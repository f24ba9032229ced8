"""Linear models."""

from mlbook.linear_model._coordinate_descent import coordinate_sweep, soft_threshold
from mlbook.linear_model._lasso import Lasso, lasso_path
from mlbook.linear_model._local import LocallyWeightedRegression
from mlbook.linear_model._logistic import LogisticRegression
from mlbook.linear_model._logistic_objective import LogisticObjective, binary_loss
from mlbook.linear_model._normal_equations import by_normal_equations
from mlbook.linear_model._perceptron import Perceptron
from mlbook.linear_model._perceptron_forms import dual_sweep, primal_sweep
from mlbook.linear_model._regression import LinearRegression, Ridge

__all__ = [
    "Lasso",
    "LinearRegression",
    "LocallyWeightedRegression",
    "LogisticObjective",
    "LogisticRegression",
    "Perceptron",
    "Ridge",
    "binary_loss",
    "by_normal_equations",
    "coordinate_sweep",
    "dual_sweep",
    "lasso_path",
    "primal_sweep",
    "soft_threshold",
]
