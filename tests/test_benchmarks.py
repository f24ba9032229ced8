"""The benchmark's quality checks can fail. Its timings are never asserted."""

import pytest

from benchmarks import families, growth, page, report
from benchmarks.data import gaussian
from benchmarks.families import neighbors
from benchmarks.measure import Result, Workload, measure

TRIAL = gaussian(600, 6, 900, classes=5)
CONTESTS = {
    f"{name}.{workload.contest.func.__name__}": (
        workload.contest.func,
        getattr(families.load(name), "TRIAL", TRIAL),
    )
    for name in families.NAMES
    for workload in families.load(name).WORKLOADS
}


@pytest.mark.parametrize(("contest", "trial"), CONTESTS.values(), ids=CONTESTS)
def test_a_contest_accepts_the_peers_answer_and_rejects_a_wrong_one(contest, trial):
    data = trial.load()
    fair, other = contest(data), contest(data._replace(X=data.X[::-1] * 2))
    assert fair.agree(fair.ours(), fair.peer())
    assert not fair.agree(other.ours(), fair.peer())


def test_a_disagreement_is_reported():
    def rigged(data):
        return neighbors.brute(data)._replace(agree=lambda a, b: False)

    result = measure(Workload("task", rigged, gaussian(50, 2, 5)), n_runs=1)
    assert report.result_row(result).endswith("| **DIFFERENT** |")


def row(ratio, small=False):
    workload = Workload("task", neighbors.brute, gaussian(1, 1), small)
    return report.result_row(Result(workload, "peer", 1.0, ratio, 0, 0, True))


def test_the_mean_is_geometric_and_leaves_out_small_workloads():
    table = report.summary([row(2), row(8), row(0.1, small=True)])
    assert "| **all** | peer | 2 | **4.0×** | 2.0× |" in table


def test_writing_a_family_replaces_its_rows_and_keeps_the_rest(tmp_path):
    path = tmp_path / "page.md"
    path.write_text(f"The method.\n\n{page.MARKER}", encoding="utf-8")
    for family, ratio in [("a", 5), ("b", 9), ("a", 1)]:
        page.update(family, row(ratio), path)
    text = path.read_text(encoding="utf-8")
    assert text.startswith("The method.")
    assert "| **all** | peer | 2 | **3.0×** | 1.0× |" in text
    assert row(5) not in text
    assert "task, peer" in path.with_suffix(".svg").read_text(encoding="utf-8")


def test_the_growth_table_divides_the_larger_cost_by_the_smaller(monkeypatch):
    monkeypatch.setattr(growth, "MODELS", [("GaussianNB", 50, growth.SQUARE, {})])
    monkeypatch.setattr(growth, "_cost", lambda call: (len(call.args[1].X), call().n_features_in_))
    assert list(growth.table())[1] == "| `GaussianNB` | 50 | $N^2$ | 100.0× | 10.0× | 1.0× |"
