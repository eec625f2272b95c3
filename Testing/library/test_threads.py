"""Work on several threads gives what a plain loop gives."""

import itertools
import threading

import pytest

from lungcad import threads


@pytest.fixture(params=[1, 3], autouse=True)
def count(request, monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: request.param)
    return request.param


def test_results_keep_their_order():
    assert list(threads.threaded(str, range(50))) == [str(number) for number in range(50)]
    assert threads.side_by_side(lambda: 1, lambda: 2) == (1, 2)


def test_the_work_really_runs_at_once(count):
    threads.for_each(lambda barrier: barrier.wait(30), [threading.Barrier(count)] * count)


def test_a_caller_that_stops_asking_stops_the_work(count):
    done, before = [], threading.active_count()
    results = threads.threaded(done.append, itertools.count())
    next(results)
    results.close()
    assert len(done) <= 2 * count + 1 and threading.active_count() <= before


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.for_each(lambda number: 1 / number, [2, 1, 0, 3])
    with pytest.raises(ZeroDivisionError):
        threads.side_by_side(lambda: 1, lambda: 1 / 0)
