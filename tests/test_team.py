import time

import numpy as np
import pytest
from numba import njit

from mlbook._team import NO_TASK, atomic_add, finish_task, offer_tasks, run_team, take_task


def count_tasks(board, sizes, step, done, totals, most):
    """Each step's last task notes how many tasks are done in all."""
    for _ in range(most):
        task = take_task(board)
        if task == NO_TASK:
            return
        atomic_add(done[step[0]], task, 1)
        if finish_task(board):
            totals[step[0]] = done[step[0]].sum()
            step[0] += 1
            offer_tasks(board, sizes[step[0]])


compiled = njit(count_tasks, nogil=True)


@pytest.mark.parametrize("work", [count_tasks, compiled], ids=["plain", "compiled"])
@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("most", [50, 10**9])
def test_each_task_is_done_once_and_before_the_next_step(work, n_threads, most, monkeypatch):
    n_steps = 20_000 if work is compiled else 200
    compiled(np.array([0, 0, 1]), *np.zeros((2, 1), int), np.zeros((1, 1), int), np.zeros(1), 1)
    monkeypatch.setattr("mlbook._team.PATIENCE", 1)
    sizes = np.array([1, *np.random.default_rng(0).integers(1, 9, n_steps - 1), 0])
    step, done, totals = np.zeros(1, int), np.zeros((n_steps, 8), int), np.zeros(n_steps)
    run_team(lambda board, _: work(board, sizes, step, done, totals, most), n_threads)
    assert np.array_equal(done, np.arange(8) < sizes[:-1, None])
    assert np.array_equal(totals, sizes[:-1])


@pytest.mark.parametrize("failing", [0, 1])
def test_nobody_waits_for_a_member_that_has_failed(failing):
    def work(board, member):
        if member == failing:
            take_task(board)
            time.sleep(0.01)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_team(work, n_threads=2)
