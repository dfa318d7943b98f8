"""Spread compiled work over the cores.

Plain threads over kernels that release the GIL survive ``fork`` and calls from several threads,
which Numba's own thread pools do not.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from numba import config

Result = TypeVar("Result")

# Waking a thread takes tens of microseconds, so a part must be well above that to gain.
_LEAST_NANOSECONDS_A_PART = 200_000


_inside_split = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(config.NUMBA_NUM_THREADS, thread_name_prefix="stl-gym")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def split(work: Callable[[int, int], Result], items: int, nanoseconds: float) -> list[Result]:
    """Call ``work(start, stop)`` on parts of ``range(items)``, at once if the estimated time warrants it."""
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
    others = [_pool().submit(whole_part, edges[part], edges[part + 1]) for part in range(1, parts)]
    return [whole_part(0, edges[1]), *(other.result() for other in others)]
