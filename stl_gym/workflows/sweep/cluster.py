"""Jobs on a Dask cluster that is running. Its scheduler gives the job of a worker that dies to another."""

import asyncio
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, as_completed, get_worker
from distributed.comm import connect
from distributed.security import Security

from stl_gym.errors import JobError
from stl_gym.workflows.sweep.jobs import Job
from stl_gym.workflows.sweep.local import thread_limit
from stl_gym.workflows.sweep.transfer import pack, train_elsewhere, unpack
from stl_gym.workflows.training.pipeline import reason_for

_SECONDS_TO_CONNECT = 10
_one_run_a_process = threading.Lock()  # runs in threads would share torch's random numbers


def run_on_cluster(jobs: Sequence[Job], scheduler: str) -> Generator[tuple[Job, str | None], None, None]:
    """Each job as it ends, with the reason if it failed. Its files are in its folder by then."""
    with ExitStack() as stack:
        try:
            _require_answer(scheduler)
            client = stack.enter_context(Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False))
        except Exception as error:
            raise JobError(f"Cannot reach the scheduler at {scheduler}. {error}") from None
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
    with _one_run_a_process, thread_limit(worker.state.nthreads):
        return work(worker.local_directory)  # Dask clears it, even after a worker that was killed
