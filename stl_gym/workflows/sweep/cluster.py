"""Jobs on Dask distributed. Its scheduler gives the job of a worker that dies to another."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, Nanny, Scheduler, SpecCluster, Worker, as_completed, get_worker
from distributed.comm import connect
from distributed.security import Security

from stl_gym.errors import JobError
from stl_gym.workflows.sweep.jobs import Job, reason_for
from stl_gym.workflows.sweep.parcels import pack, train_elsewhere, unpack

# With no host, or with workers in threads, Dask finds its own address by pointing a socket at a public one.
_LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp"}
_SECONDS_TO_CONNECT = 10
_one_run_a_process = threading.Lock()  # runs in threads would share torch's random numbers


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


def run_on_cluster(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None
) -> Generator[tuple[Job, str | None], None, None]:
    """Each job as it ends, with the reason if it failed. Its files are in its folder by then."""
    with ExitStack() as stack:
        try:
            if scheduler:
                _require_answer(scheduler)
            cluster = scheduler or stack.enter_context(local_cluster(min(workers or CPU_COUNT, len(jobs))))
            client = stack.enter_context(Client(cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False))
        except Exception as error:
            if scheduler:
                raise JobError(f"Cannot reach the scheduler at {scheduler}. {error}") from None
            hint = 'A script must start its runs under `if __name__ == "__main__":`.'
            raise JobError(f"Cannot start the workers: {error} {hint}") from None
        yield from _outcomes(client, jobs)


def _require_answer(address: str) -> None:
    """Dask's own timeout leaves out the greeting, so it would wait for ever on a port such as the dashboard's."""

    async def greet() -> None:
        connecting = connect(address, _SECONDS_TO_CONNECT, **Security().get_connection_args("client"))
        try:
            (await asyncio.wait_for(connecting, 1.2 * _SECONDS_TO_CONNECT)).abort()
        except TimeoutError:
            raise OSError("That port does not answer as a scheduler does. Is it the dashboard's?") from None

    with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
        thread.submit(asyncio.run, greet()).result()


def _outcomes(client: Client, jobs: Sequence[Job]) -> Iterator[tuple[Job, str | None]]:
    waiting, killed = {}, {}
    for job in jobs:
        work = partial(train_elsewhere, job.arguments, pack(job.folder), str(job.folder))
        waiting[client.submit(_on_worker, work, key=f"{job.folder.name}-{uuid4().hex}")] = job
    for future in as_completed(list(waiting), loop=client.loop):
        job = waiting.pop(future)
        try:
            parcel, reason = future.result()
            unpack(parcel, job.folder)
        except KilledWorker as error:
            killed[job] = f"{error.allowed_failures + 1} workers in turn died on it. It may need more memory."
            continue
        except Exception as error:
            reason = reason_for(error)
        finally:
            future.release()  # or its worker would keep the files until the sweep ends
        yield job, reason
    if len(killed) == 1:
        yield from killed.items()
    else:  # Dask blames a death on every job in that worker's queue, so only a try alone tells the cause
        for job in killed:
            yield from _outcomes(client, [job])


def _on_worker(work: Callable[[str], Any]) -> Any:
    worker = get_worker()
    with _one_run_a_process, _threads(worker.state.nthreads):
        return work(worker.local_directory)  # Dask clears it, even after a worker that was killed


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """Each library would otherwise take every core of the machine, in every worker."""
    import numba
    import torch
    from threadpoolctl import threadpool_limits

    before = numba.config.NUMBA_NUM_THREADS, torch.get_num_threads()
    with threadpool_limits(count):
        numba.config.NUMBA_NUM_THREADS = count
        torch.set_num_threads(count)
        try:
            yield
        finally:
            numba.config.NUMBA_NUM_THREADS = before[0]
            torch.set_num_threads(before[1])
