import os
import subprocess
import sys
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


FORKED_AND_LATE = """
import multiprocessing, threading
import numpy as np, stl_gym, torch

def drive():
    torch.ones(2**20).exp()  # large enough for torch's threads
    return stl_gym.run("F r1 & G !r2")["generalist"][0].robustness

def score():
    return stl_gym.Engine(["G F p > 0"], ["p"]).robustness(np.ones((20_000, 100, 1))).sum()

def score_late():
    threading.main_thread().join()
    print(score())

torch.set_num_threads(2)
expected = drive(), score()
with multiprocessing.get_context("fork").Pool(1) as pool:
    np.testing.assert_allclose([pool.apply_async(job).get(60) for job in (drive, score)], expected, atol=1e-4)
threading.Thread(target=score_late).start()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
def test_work_goes_on_after_a_fork_and_after_the_main_thread_returns(pytestconfig):
    command, environment = [sys.executable, "-c", FORKED_AND_LATE], os.environ | {"NUMBA_NUM_THREADS": "2"}
    result = subprocess.run(command, cwd=pytestconfig.rootpath, env=environment, capture_output=True, text=True)
    assert result.stdout.split() == ["20000.0"], result.stderr
