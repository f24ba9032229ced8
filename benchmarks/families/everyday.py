"""Models under their defaults, on the shapes and in the loops that people meet day to day."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.data import Data, bundled, documents, friedman, gaussian, mixed, rearranged, table
from benchmarks.measure import Contest
from benchmarks.measure import Workload as W
from benchmarks.models import answers, as_good, fits, pair
from mlbook import ensemble

CART, FOREST = "DecisionTreeClassifier", "RandomForestClassifier"
BOOSTED, LOGISTIC = "GradientBoostingClassifier", "LogisticRegression"
NEIGHBOURS, NETWORK = "KNeighborsClassifier", "MLPClassifier"


def fit(data: Data, model: str = "GaussianNB", **options: Any) -> Contest:
    return fits(data, *pair(model, **options))


def answer(data: Data, model: str = "GaussianNB", call: str = "predict", **options: Any) -> Contest:
    a, b = pair(model, **options)
    if model.startswith("Bagging"):  # its processes would take longer to start than to predict
        b.set_params(n_jobs=None)
    return answers(data, a, b, call)


def with_text(data: Data, model: str = FOREST, **options: Any) -> Contest:
    """The peer's time includes the one-hot encoding that it needs."""
    data = data._replace(X=pd.DataFrame(data.X), queries=pd.DataFrame(data.queries))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    text = make_column_selector(dtype_exclude="number")
    a, b = pair(model, **options)
    b = make_pipeline(make_column_transformer((encoder, text), remainder="passthrough"), b)
    return fits(data, a, b)


def stream(data: Data, model: str = "GaussianNB", batch: int = 1000) -> Contest:
    """One pass of `partial_fit`. scikit-learn does logistic regression's by `SGDClassifier`."""
    classes, (a, b) = np.unique(data.y), pair(model)
    b = b if hasattr(b, "partial_fit") else SGDClassifier("log_loss", random_state=0)

    def run(unfitted: Any) -> Any:
        learner = copy.copy(unfitted)
        for start in range(0, len(data.y), batch):
            rows = slice(start, start + batch)
            learner.partial_fit(data.X[rows], data.y[rows], classes=classes)
        learner.predict(data.X[:1])  # a model may have put off some of its work
        return learner

    return Contest(lambda: run(a), lambda: run(b), as_good(data))


def search(data: Data, model: str = "GaussianNB", **grid: Any) -> Contest:
    """Five folds, in two processes."""
    a, b = (GridSearchCV(side, grid, n_jobs=2) for side in pair(model))
    return fits(data, a, b)


def vote(data: Data) -> Contest:
    members = zip(*map(pair, (CART, LOGISTIC, "GaussianNB")), strict=True)
    a, b = (
        voter(list(zip("abc", some, strict=True)), voting="soft")
        for voter, some in zip((ensemble.VotingClassifier, VotingClassifier), members, strict=True)
    )
    return fits(data, a, b)


TALL, WIDE = gaussian(1_000_000, 3, 5000), gaussian(1500, 2000, 1000)
FLAT, MANY = gaussian(100, 20_000, 300), gaussian(4000, 20, 3000, classes=100)
USUAL, SMALL = gaussian(30_000, 25, 30_000, classes=3), gaussian(3000, 25, 10_000, classes=3)
SORTED, FORTRAN, FRAME = (
    rearranged(USUAL, how) for how in ("sorted", "Fortran order", "DataFrame")
)
DUMMIES = rearranged(gaussian(20_000, 60, 20_000, classes=3, form="Booleans"), "DataFrame")
ONE_ROW = rearranged(gaussian(1000, 25, 1), "DataFrame")

WORKLOADS = [
    W("fit, a million rows", fit, TALL, model=LOGISTIC),
    W("fit, a million rows", fit, TALL, model="GaussianNB"),
    W("fit, a million rows", fit, TALL, model=CART, max_depth=3),
    W("fit, a million rows", fit, TALL, model="Perceptron"),
    *(W("fit, 2,000 columns", fit, WIDE, model=m) for m in (LOGISTIC, "GaussianNB", "SVC")),
    W("fit, 2,000 columns", fit, WIDE, model=FOREST, n_estimators=30),
    W("fit, 2,000 columns", fit, WIDE, model="AdaBoostClassifier", n_estimators=3),
    *(W("fit, few long rows", fit, FLAT, model=m) for m in (LOGISTIC, "SVC", FOREST)),
    W("fit, few long rows", fit, friedman(100, 20_000, 300), model="Ridge"),
    *(W("fit, 100 classes", fit, MANY, model=m) for m in (LOGISTIC, "SVC", CART)),
    W("fit, 200 classes", fit, gaussian(4000, 20, 1000, classes=200), model="SVC"),
    W("fit, best leaf first", fit, USUAL, model=FOREST, n_estimators=10, max_leaf_nodes=200),
    *(
        W("fit, other layouts", fit, data, model=model)
        for data in (SORTED, FORTRAN, FRAME)
        for model in (LOGISTIC, "GaussianNB")
    ),
    W("fit, other layouts", fit, SORTED, model=CART),
    W("fit, other layouts", fit, DUMMIES, model=CART),
    W("fit, other layouts", fit, FRAME, model=FOREST, n_estimators=10),
    W("fit, other layouts", fit, FORTRAN, model=NETWORK, max_iter=5),
    W(
        "fit, other layouts",
        fit,
        rearranged(friedman(200_000, 25, 5000), "DataFrame"),
        model="Ridge",
    ),
    W("fit, text columns", with_text, mixed(20_000), model=FOREST, n_estimators=20),
    W("fit, text columns", with_text, mixed(20_000), model=BOOSTED, n_estimators=20),
    W("fit, text columns", with_text, table("credit"), model=FOREST),
    W("voting fit", vote, USUAL),
    *(W("predict, other layouts", answer, FRAME, model=m) for m in (LOGISTIC, "GaussianNB", CART)),
    W("predict, other layouts", answer, gaussian(3000, 300, 20_000, 5, "float32"), model=LOGISTIC),
    W("predict, other layouts", answer, DUMMIES, model=CART),
    W("predict, other layouts", answer, FORTRAN, model="Perceptron"),
    W("predict, other layouts", answer, FORTRAN, model=FOREST, n_estimators=10),
    *(
        W("probabilities", answer, SMALL, model=model, call="predict_proba")
        for model in (NEIGHBOURS, CART, FOREST, "BaggingClassifier", "AdaBoostClassifier")
    ),
    W("probabilities", answer, SMALL, model=BOOSTED, call="predict_proba", n_estimators=20),
    *(W("`partial_fit`", stream, USUAL, model=m) for m in ("GaussianNB", "BernoulliNB", NETWORK)),
    *(W("`partial_fit`", stream, USUAL, model=m) for m in (LOGISTIC, "Perceptron")),
    W("`partial_fit`", stream, USUAL, model=LOGISTIC, batch=30_000),
    W(
        "`partial_fit`",
        stream,
        gaussian(500_000, 25, 5000, classes=3),
        model=LOGISTIC,
        batch=50_000,
    ),
    W("`partial_fit`", stream, gaussian(200_000, 40, 5000), model=LOGISTIC, batch=5000),
    *(
        W("`partial_fit`", stream, documents(20_000, 2**18, 2), model=model)
        for model in (LOGISTIC, "Perceptron", "MultinomialNB", "BernoulliNB")
    ),
    W("grid search", search, SMALL, model="SVC", C=[0.3, 3]),
    W("grid search", search, SMALL, model=CART, max_depth=[3, 6, None]),
    W("grid search", search, USUAL, model=LOGISTIC, C=[0.01, 0.1, 1]),
    W("grid search", search, bundled("digits"), model=NEIGHBOURS, n_neighbors=[1, 3, 9]),
    *(
        W("one row of a DataFrame", answer, ONE_ROW, True, model=model)
        for model in (NEIGHBOURS, CART, LOGISTIC, "SVC", FOREST, BOOSTED)
    ),
]

FIRST_CALLS: list[Any] = []
