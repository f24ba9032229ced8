"""Ensembles: voting, bagging and forests (chapter 11), and boosting (chapters 12 to 14)."""

from mlbook.ensemble._adaboost import AdaBoostClassifier, AdaBoostRegressor, r2_rounds, samme_rounds
from mlbook.ensemble._bagging import BaggingClassifier, BaggingRegressor, elect
from mlbook.ensemble._forest import RandomForestClassifier, RandomForestRegressor
from mlbook.ensemble._gradient_boosting import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    gradient_rounds,
    set_newton_steps,
)
from mlbook.ensemble._sampling import draw_counts
from mlbook.ensemble._voting import VotingClassifier
from mlbook.ensemble._xgb import XGBClassifier, XGBRegressor
from mlbook.ensemble._xgb_rounds import linear_rounds, tree_rounds

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "VotingClassifier",
    "XGBClassifier",
    "XGBRegressor",
    "draw_counts",
    "elect",
    "gradient_rounds",
    "linear_rounds",
    "r2_rounds",
    "samme_rounds",
    "set_newton_steps",
    "tree_rounds",
]
