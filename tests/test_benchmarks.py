"""The benchmark's quality checks can fail. Its timings are never asserted."""

import pytest

from benchmarks import neighbors, report
from benchmarks.data import gaussian
from benchmarks.measure import Result, Workload, measure
from benchmarks.workloads import WORKLOADS

CONTESTS = list(dict.fromkeys(workload.contest.func for workload in WORKLOADS))


@pytest.mark.parametrize("contest", CONTESTS)
def test_a_contest_accepts_the_peers_answer_and_rejects_a_wrong_one(contest):
    data = gaussian(600, 6, 900, classes=5).load()
    fair, other = contest(data), contest(data._replace(X=data.X[::-1] * 2))
    assert fair.agree(fair.ours(), fair.peer())
    assert not fair.agree(other.ours(), fair.peer())


def test_a_disagreement_is_reported():
    def rigged(data):
        return neighbors.brute(data)._replace(agree=lambda a, b: False)

    result = measure(Workload("task", rigged, gaussian(50, 2, 5)), n_runs=1)
    assert report.result_row(result).endswith("| **DIFFERENT** |")


def test_the_mean_is_geometric_and_leaves_out_small_workloads():
    def result(ratio, small):
        workload = Workload("task", neighbors.brute, gaussian(1, 1), small)
        return Result(workload, "peer", 1.0, ratio, 0, 0, True)

    table = report.summary([result(2, False), result(8, False), result(0.1, True)])
    assert "| all | peer | 2 | **4.0×** | 2.0× |" in table
