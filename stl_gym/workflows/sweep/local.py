"""Jobs in worker processes on this machine. They talk through pipes, so no port is open to other users."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from gymnasium.vector.utils import CloudpickleWrapper

from stl_gym.errors import JobError

if TYPE_CHECKING:  # a worker must limit its threads before it imports torch
    from stl_gym.workflows.sweep.jobs import Job

_MOST_DEATHS = 4  # of workers on one job, as Dask allows


def run_locally(jobs: Sequence["Job"], workers: int | None) -> Generator[tuple["Job", str | None], None, None]:
    """Each job as it ends, with the reason if it failed. The job of a worker that dies resumes on a new one."""
    context, queue, deaths = multiprocessing.get_context("spawn"), deque(jobs), Counter["Job"]()
    running: dict[Future[Any], tuple[ProcessPoolExecutor, Job | None]] = {}
    lifeline, held_end = context.Pipe(duplex=False)

    def start_worker() -> None:
        # A pool for each worker, since one death breaks a whole pool and would not tell which job caused it.
        worker = pools.enter_context(ProcessPoolExecutor(1, context, _set_up_worker, (lifeline,)))
        running[worker.submit(os.getpid)] = worker, None

    with lifeline, ExitStack() as pools, held_end:
        for _ in range(min(workers or _cores(), len(jobs))):
            start_worker()
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            (worker, job), error = running.pop(future), future.exception()
            if not isinstance(error, BrokenProcessPool):
                if queue:
                    following = queue.popleft()
                    work = CloudpickleWrapper(partial(_run, following))  # type: ignore[type-var]
                    running[worker.submit(work)] = worker, following
                if job:
                    yield job, f"{type(error).__name__}: {error}" if error else future.result()
                continue
            if job is None:
                hint = 'A script must start its runs under `if __name__ == "__main__":`.'
                raise JobError(f"Cannot start the workers. {hint}")
            deaths[job] += 1
            if deaths[job] < _MOST_DEATHS:
                queue.appendleft(job)
            else:
                yield job, f"{_MOST_DEATHS} workers in turn died on it. It may need more memory."
            if queue:
                start_worker()


def _cores() -> int:
    try:
        from dask.system import CPU_COUNT  # it knows a container's quota too
    except ImportError:
        from numba import config

        return config.NUMBA_DEFAULT_NUM_THREADS
    return CPU_COUNT


def _set_up_worker(lifeline: Connection) -> None:
    """The worker ends as soon as the other end of ``lifeline`` closes: when the sweep stops, or is killed."""

    def end_with_the_sweep() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    threading.Thread(target=end_with_the_sweep, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group, and the sweep reports it
    sys.stdout = sys.stderr  # standard output is for the result
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def _run(job: "Job") -> str | None:
    with thread_limit(1):
        return job.run()


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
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
