"""A Dask cluster on the loopback address alone, for the tests of --scheduler."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Nanny, Scheduler, SpecCluster, Worker

# With no host, or with workers in threads, Dask finds its own address by pointing a socket at a public one.
_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp"}


class _NoHttp:
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """Dask serves HTTP on a port of its own even with the dashboard turned off."""


class _Scheduler(_NoHttp, Scheduler):
    pass


class _Worker(_NoHttp, Worker):
    pass


@contextmanager
def local_cluster(count: int) -> Iterator[SpecCluster]:
    """Worker processes of one thread each, which are started again if they die."""
    # At a memory limit, Dask would pause a worker for good: it holds no data that could be spilled.
    options = {"worker_class": _Worker, "nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    workers = {number: {"cls": Nanny, "options": _LOOPBACK | options} for number in range(count)}
    scheduler = {"cls": _Scheduler, "options": _LOOPBACK | {"port": 0, "dashboard": False}}
    variables = set(os.environ)
    try:
        with SpecCluster(workers, scheduler, silence_logs=logging.CRITICAL) as cluster:
            yield cluster
    finally:
        for name in set(os.environ) - variables:  # Dask sets OMP_NUM_THREADS and the like here, for workers to inherit
            del os.environ[name]
