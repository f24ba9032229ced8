"""The same answers however the code is run, and explosions in bounded memory."""

import sys

import pytest

ALL_PATHS = """
import numpy as np
from mlbook.patterns import apriori, association_rules, fpgrowth
rng = np.random.default_rng(0)
for N, n_items, length, count in [(1, 2, 1, 1), (64, 8, 6, 3), (130, 9, 5, 9), (2500, 900, 3, 2)]:
    draws = (n_items ** rng.random((N, length))).astype(int).tolist()
    baskets = [{str(i) if i % 2 else frozenset({str(i), "x"}) for i in row} for row in draws]
    spell = lambda itemset: sorted("".join(sorted(item)) for item in itemset)
    for miner in apriori, fpgrowth:
        found = miner(baskets, count / N)
        print([(spell(itemset), count) for itemset, count in found.items()])
    print([(spell(r[0]), spell(r[1]), r[2:]) for r in association_rules(found, 0.6)])
"""

EXPLOSIONS = """
import resource, numpy as np
from mlbook.patterns import apriori, association_rules, fpgrowth
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
rng = np.random.default_rng(0)
def refusal(function, *arguments):
    try:
        function(*arguments)
    except ValueError as error:
        print(error)
for baskets, support in [
    ([range(60)] * 5, 0.5),
    ([range(30_000)] * 2, 0.5),
    (rng.integers(2000, size=(5000, 15)).tolist(), 1e-9),
    ([np.flatnonzero(row) for row in rng.random((300, 60)) < 0.5], 0.02),
]:
    refusal(apriori, baskets, support)
    refusal(fpgrowth, baskets, support)
refusal(association_rules, fpgrowth([range(20)] * 2, 0.5), 0.9)
"""


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_plain_python_checked_indices_and_hash_seeds_change_nothing(run_python, tmp_path, switch):
    options = {switch: "1", "PYTHONHASHSEED": "1", "PYTHONWARNINGS": "error::RuntimeWarning"}
    switched = run_python(ALL_PATHS, NUMBA_CACHE_DIR=str(tmp_path), **options)
    assert switched == run_python(ALL_PATHS, PYTHONHASHSEED="2")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_explosions_are_refused_within_two_gigabytes(run_python):
    printed = run_python(EXPLOSIONS, OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="2")
    assert (printed.count("max_itemsets="), printed.count("max_rules=")) == (8, 1)
