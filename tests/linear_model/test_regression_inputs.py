"""What all four regressions do with users' data, and however they are run."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlbook.linear_model import Lasso, LinearRegression, LocallyWeightedRegression, Ridge

MODELS = [LinearRegression(), Ridge(), Lasso(0.05), LocallyWeightedRegression()]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
X = np.random.default_rng(0).integers(-20, 20, size=(60, 3)).astype(float)
y = X @ [1, -2, 0.5] + 5 * np.sin(X[:, 0] / 4)


@parametrize_with_checks(MODELS)
def test_estimator_checks(estimator, check):
    check(estimator)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "lists": np.ndarray.tolist,
    "integers": lambda X: X.astype(np.int8),
    "float32": np.float32,
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "read-only": read_only,
    "frame": lambda X: pd.DataFrame(X, columns=["a", "$b", "价格"]),
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: str}),
    "timestamps": lambda X: X + 1.7e9,
    "a constant column": lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
    "reordered columns": lambda X: X[:, ::-1],
}


@each_model
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_data_does_not_matter(model, form):
    data, before = FORMS[form](X), pickle.dumps(FORMS[form](X))
    fitted = pickle.loads(pickle.dumps(clone(model).fit(data, read_only(y))))
    assert_allclose(fitted.predict(data), clone(model).fit(X, y).predict(X), atol=2e-6)
    assert_array_equal(data, pickle.loads(before))


@pytest.mark.parametrize("model", [MODELS[0], MODELS[3]])
@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_units_do_not_matter_without_a_penalty(model, unit):
    scaled = X * [unit, 1, 1 / unit]
    found = clone(model).fit(scaled, y * unit).predict(scaled)
    assert_allclose(found / unit, clone(model).fit(X, y).predict(X), atol=1e-9)


@each_model
def test_weights_are_repeats_in_any_order_and_a_weight_of_zero_hides_a_row(model):
    counts = np.arange(60) % 4
    spoiled = np.where(counts[:, None] == 0, 1e250, X)
    weighted = clone(model).fit(spoiled[::-1], y[::-1], counts[::-1])
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-9)


def spoil(value):
    frame = pd.DataFrame(X, columns=list("abc"), dtype=float if np.isreal(value) else object)
    frame.loc[7, "b"] = value
    return frame


@each_model
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (spoil(np.nan), "gap .* column 'b', at row 7"),
        (spoil(np.inf), "infinity in column 'b', at row 7"),
        (spoil("many"), "'many' in column 'b'"),
        (spoil(0).assign(b=pd.Timestamp("2020-01-01")), "'b' of X holds dates"),
    ],
)
def test_a_bad_cell_is_named(model, data, message):
    fitted = clone(model).fit(spoil(0).assign(b=1.0), y)  # a slope of 0 must not hide the cell
    with pytest.raises(ValueError, match=message):
        fitted.predict(data)
    for rows in (slice(None), slice(0, 8, 7)):
        with pytest.raises(ValueError, match=message[:9].rstrip(".")):
            fitted.fit(data[rows], y[rows], (np.arange(60) != 7)[rows])
    with pytest.raises(NotFittedError):
        fitted.predict(X)


@each_model
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_scale_whose_squares_do_not_fit_is_refused(model, unit):
    with pytest.raises(ValueError, match="Column 1 of X varies on a scale"):
        clone(model).fit(X * [1, unit, 1], y)
    with pytest.raises(ValueError, match="y varies on a scale"):
        clone(model).fit(X, y * unit)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (LinearRegression(fit_intercept="no"), "fit_intercept"),
        (LinearRegression(n_jobs=0), "n_jobs"),
        (Ridge(-1), "alpha"),
        (Ridge([1, 2]), "alpha"),
        (Lasso(np.nan), "alpha"),
        (Lasso(max_iter=0), "max_iter"),
        (Lasso(tol=-1), "tol"),
        (LocallyWeightedRegression(0), "bandwidth"),
        (LocallyWeightedRegression(alpha=-1), "alpha"),
    ],
)
def test_a_bad_parameter_is_named(model, name):
    with pytest.raises(ValueError, match=name):
        model.fit(X, y)


@pytest.mark.parametrize("model", MODELS[:3])
def test_sparse_input_is_made_dense_up_to_a_limit(model):
    sparse = scipy.sparse.csr_array(X)
    assert_allclose(clone(model).fit(sparse, y).predict(sparse), clone(model).fit(X, y).predict(X))
    unpenalised = clone(model).set_params(**{"alpha": 0} if hasattr(model, "alpha") else {})
    with pytest.raises(ValueError, match="would make it dense"):
        unpenalised.fit(scipy.sparse.csr_array((60, 2 * 10**6)), y)


@pytest.mark.parametrize("collinear", [False, True])
def test_any_number_of_threads_and_no_copy_of_the_data(collinear):
    rng = np.random.default_rng(0)
    data, target = rng.normal(size=(60_000, 40)), rng.normal(size=60_000)
    data[:, 0] = data[:, 1] + (not collinear) * 0.01 * data[:, 0]
    alone = LinearRegression(n_jobs=1).fit(data, target)
    tracemalloc.start()
    together = LinearRegression(n_jobs=3).fit(data, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(together.coef_, alone.coef_, rtol=1e-11)
    assert_allclose(alone.coef_, np.linalg.lstsq(data - data.mean(axis=0), target)[0], atol=1e-10)
    assert peak < data.nbytes / 3


ALL_PATHS = """
import numpy as np, scipy.sparse
from mlbook.linear_model import Lasso, LinearRegression, LocallyWeightedRegression, Ridge
rng = np.random.default_rng(0)
for shape in [(1, 1), (12, 2), (4, 7), (30, 19)]:
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    for model in (Ridge(), Lasso(0.01), LocallyWeightedRegression()):
        print(*model.fit(X, y).predict(X / 2))
X = scipy.sparse.random(40, 20_000, 2e-4, random_state=0)
for model in (Ridge(), Lasso(0.01)):
    print(*model.fit(X, np.arange(40) % 3).predict(X).round(5))
X = scipy.sparse.csr_array(np.eye(90)[np.arange(6000) % 90])
print(*LinearRegression().fit(X, np.arange(6000) % 7).coef_.round(8))
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_and_checked_indices_agree_with_compiled_code(
    run_python, tmp_path, capsys, switch
):
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **{switch: "1"})
    exec(ALL_PATHS, {})
    assert_allclose(*(np.array(out.split(), float) for out in (switched, capsys.readouterr().out)))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("likeness", [1, 1e-3, 1e-7, 0])  # each needs more care than the last
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(1e-9), Lasso(0.01)], ids=str)
def test_many_targets_get_the_fits_that_each_would_get_alone(model, likeness, fit_intercept):
    rng = np.random.default_rng(0)
    X, v = rng.normal(size=(3000, 4)) + 1, rng.integers(3, size=3000)
    X[:, 3] = X[:, 2] + likeness * X[:, 3]
    Y = X @ rng.normal(size=(4, 200)) + rng.normal(size=(3000, 200))
    model = clone(model).set_params(fit_intercept=fit_intercept)
    together = model.fit(X, Y, v).predict(X)
    for k in (0, 57, 199):
        assert_allclose(together[:, k], model.fit(X, Y[:, k], v).predict(X), atol=1e-7)


@pytest.mark.parametrize("collinear", [False, True])
def test_memory_is_not_quadratic_in_the_targets(collinear):
    X, Y = np.split(np.random.default_rng(0).normal(size=(60, 4003)), [3], axis=1)
    X[:, 2] += collinear * (X[:, 1] - X[:, 2])
    LinearRegression().fit(X, Y)  # compile first
    tracemalloc.start()
    LinearRegression().fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * Y.nbytes
