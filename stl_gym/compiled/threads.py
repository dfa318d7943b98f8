"""Spread compiled work over the cores.

Plain threads over kernels that release the GIL survive ``fork`` and calls from several threads,
which Numba's own thread pools do not.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent import futures
from functools import cache, partial
from typing import TypeVar

from numba import config

Result = TypeVar("Result")

# Waking a thread takes tens of microseconds, so a part must be well above that to gain.
_LEAST_NANOSECONDS_A_PART = 200_000


_inside_split = threading.local()


@cache
def _pool() -> futures.Executor:
    # The class is looked up only here, since importing it fails once the main thread has returned.
    return futures.ThreadPoolExecutor(config.NUMBA_NUM_THREADS, thread_name_prefix="stl-gym")


def _start(task: Callable[[], Result]) -> Callable[[], Result]:
    """A function that gives the task's result. Pools close when the main thread returns; then it does the work."""
    try:
        return _pool().submit(task).result
    except RuntimeError as error:
        if "shutdown" not in str(error):  # the task may be in the queue, and must not run twice
            raise
        return task


def _after_fork() -> None:
    _pool.cache_clear()
    # OpenMP would wait forever for the parent's threads. The workers of torch's DataLoader do the same.
    if set_num_threads := getattr(sys.modules.get("torch"), "set_num_threads", None):
        set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def split(work: Callable[[int, int], Result], items: int, nanoseconds: float) -> list[Result]:
    """Call ``work(start, stop)`` on parts of ``range(items)``, and return the results in order.

    The parts run in parallel if ``nanoseconds``, the estimated time of the whole, warrants it.
    """
    if nanoseconds < 2 * _LEAST_NANOSECONDS_A_PART:
        return [work(0, items)]
    parts = min(config.NUMBA_NUM_THREADS, items, int(nanoseconds / _LEAST_NANOSECONDS_A_PART))
    if parts < 2 or getattr(_inside_split, "now", False):
        return [work(0, items)]

    def whole_part(start: int, stop: int) -> Result:
        _inside_split.now = True  # the cores are taken, and a worker that waited for the pool could block it
        try:
            return work(start, stop)
        finally:
            _inside_split.now = False

    edges = [items * part // parts for part in range(parts + 1)]
    others = [_start(partial(whole_part, edges[part], edges[part + 1])) for part in range(1, parts)]
    return [whole_part(0, edges[1]), *(result() for result in others)]
