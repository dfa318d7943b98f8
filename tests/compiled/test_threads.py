from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba import config
from numpy.testing import assert_array_equal

from stl_gym import Suite
from stl_gym.compiled.threads import split


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(config, "NUMBA_NUM_THREADS", 3)


@pytest.mark.parametrize(("items", "nanoseconds", "parts"), [(0, 1e9, 1), (2, 1e9, 2), (10, 1e9, 3), (10, 1, 1)])
def test_the_parts_cover_the_items_in_order(items, nanoseconds, parts):
    ranges = split(range, items, nanoseconds)
    assert len(ranges) == parts
    assert [item for part in ranges for item in part] == list(range(items))


def test_an_error_in_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        split(lambda start, stop: 1 / (stop - 9), 9, 1e9)


def test_one_suite_serves_several_threads():
    suite = Suite(Suite.load("paper194"))
    batches = 10 * np.random.default_rng(0).random((6, 200, 21, 3))
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(suite.robustness, batches)), suite.robustness(batches))
