"""How time and memory grow when the rows grow tenfold."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn.base import is_regressor

from benchmarks import report
from benchmarks.data import friedman, gaussian
from benchmarks.families.patterns import shop
from benchmarks.measure import peak_bytes, seconds
from benchmarks.models import OURS, fitted, seeded
from mlbook import cluster, patterns

COLUMNS = ["model", "rows", "stated cost", "which grows", "time grows", "memory grows"]
COSTS: dict[str, Callable[[int], float]] = {
    "$N$": lambda n: n,
    r"$N \log N$": lambda n: n * math.log(n),
    "$N^2$": lambda n: n * n,
}
LINEAR, SORTING, SQUARE = COSTS
# The number of rounds is fixed where it can be, since the chapters state the cost of one.
MODELS: list[tuple[str, int, str, dict[str, Any]]] = [
    ("KNeighborsClassifier", 50_000, SORTING, {"algorithm": "kd_tree"}),
    ("DecisionTreeClassifier", 20_000, SORTING, {}),
    ("C45Classifier", 10_000, SORTING, {}),
    ("GaussianNB", 100_000, LINEAR, {}),
    ("LogisticRegression", 50_000, LINEAR, {}),
    ("Perceptron", 50_000, LINEAR, {"max_iter": 5, "tol": None}),
    ("MLPClassifier", 20_000, LINEAR, {"max_iter": 2}),
    ("SVC", 3000, SQUARE, {}),
    ("RandomForestClassifier", 20_000, SORTING, {"n_estimators": 4}),
    ("AdaBoostClassifier", 20_000, SORTING, {"n_estimators": 10}),
    ("GradientBoostingClassifier", 20_000, SORTING, {"n_estimators": 5}),
    ("XGBClassifier", 100_000, SORTING, {"n_estimators": 5}),
    ("LinearRegression", 100_000, LINEAR, {}),
    ("Ridge", 100_000, LINEAR, {}),
    ("Lasso", 100_000, LINEAR, {"alpha": 0.01}),
    ("ModelTreeRegressor", 3000, SORTING, {}),
    ("KMeans", 100_000, LINEAR, {"max_iter": 10, "tol": 0}),
    ("apriori", 20_000, LINEAR, {"min_support": 0.003}),
    ("fpgrowth", 20_000, LINEAR, {"min_support": 0.003}),
]


def _call(name: str, n: int, options: dict[str, Any]) -> Callable[[], Any]:
    if name.islower():
        return partial(getattr(patterns, name), shop(n).load().X, **options)
    model = seeded((OURS.get(name) or getattr(cluster, name))(**options))
    data = friedman(n, 20, 1) if is_regressor(model) else gaussian(n, 20)
    return partial(fitted, model, data.load())


def _cost(call: Callable[[], Any]) -> tuple[float, int]:
    call()
    return min(seconds(call), seconds(call)), peak_bytes(call)


def table() -> Iterator[str]:
    """The lines of a Markdown table."""
    yield f"{report.machine()}\n\n{report.table_head(COLUMNS)}"
    for name, n, cost, options in MODELS:
        few, many = (_cost(_call(name, rows, options)) for rows in (n, 10 * n))
        ratios = COSTS[cost](10 * n) / COSTS[cost](n), many[0] / few[0], many[1] / few[1]
        yield report.table_row([f"`{name}`", f"{n:,}", cost, *(f"{r:.1f}×" for r in ratios)])
