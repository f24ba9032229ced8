import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from mlbook._threads import blocks, count_threads, run_all


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@given(st.integers(1, 500), st.integers(1, 50), st.integers(1, 8))
def test_blocks_cover_the_range_once(n, longest, n_threads):
    parts = [range(n)[block] for block in blocks(n, longest, n_threads)]
    assert [i for part in parts for i in part] == list(range(n))
    assert all(1 <= len(part) <= longest for part in parts)


def test_small_jobs_stay_on_one_thread():
    assert (count_threads(4, work=100), count_threads(4, work=1e9)) == (1, 4)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_tasks_see_one_blas_thread_however_many_threads_share_them(n_threads):
    seen = []
    run_all(lambda _: seen.append(blas_threads()), [0, 1], n_threads)
    assert seen == [{1}, {1}]


def test_an_interruption_drops_the_tasks_that_have_not_begun():
    begun = []

    def task(i):
        begun.append(i)
        if i == 0:
            raise KeyboardInterrupt
        time.sleep(0.05)

    with pytest.raises(KeyboardInterrupt):
        run_all(task, range(1000), n_threads=2)
    assert len(begun) < 1000


def test_overlapping_callers_restore_the_blas_limit():
    second_began, first_ended, seen = threading.Event(), threading.Event(), []

    def late_task(_):
        second_began.set()
        first_ended.wait(30)

    second = threading.Thread(target=run_all, args=(late_task, [0, 1], 2))

    def early_task(i):
        seen.append(blas_threads())
        if i == 0:
            second.start()
        second_began.wait(30)

    before = blas_threads()
    run_all(early_task, [0, 1], 2)
    first_ended.set()
    second.join()
    assert (seen, blas_threads()) == ([{1}, {1}], before)


def test_a_task_that_has_begun_is_stopped_at_its_next_yield():
    begun, steps = threading.Event(), []

    def task(i):
        if i == 1:
            begun.wait(30)
            raise KeyboardInterrupt
        for step in range(1000):
            begun.set()
            steps.append(step)
            yield time.sleep(0.02)

    with pytest.raises(KeyboardInterrupt):
        run_all(task, [0, 1], n_threads=2)
    assert len(steps) < 1000
