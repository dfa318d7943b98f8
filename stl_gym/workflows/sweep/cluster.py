"""Jobs on a Dask cluster that is running. Its scheduler gives the job of a worker that dies to another.

Run folders travel as bytes, so a worker needs no disk in common with the caller.
"""

import asyncio
import re
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker, as_completed, get_worker
from distributed.comm import connect
from distributed.security import Security

from stl_gym.agents.run_folder import RunFolder
from stl_gym.errors import JobError
from stl_gym.files import write_file
from stl_gym.storage import load_description, save_description
from stl_gym.workflows.sweep.jobs import Job
from stl_gym.workflows.sweep.local import thread_limit
from stl_gym.workflows.training.pipeline import reason_for

RunFiles = dict[str, bytes]  # each file's content, by its path within the folder

_RUN_FILE = re.compile(r"\w+\.(json|csv|safetensors|png|gif)|tensorboard/events(\.\w+)+", re.ASCII)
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
            packed, reason = future.result()
            unpack(packed, job.folder)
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


def pack(folder: Path) -> RunFiles:
    """The content of each of a run's files, by its path within the folder."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_bytes() for name, file in files.items() if _RUN_FILE.fullmatch(name)}


def unpack(packed: Mapping[str, bytes], folder: Path) -> None:
    """Write nothing unless every name is one that a run folder holds, so that none can lead outside."""
    for name in packed:
        if not _RUN_FILE.fullmatch(name):
            raise JobError(f"A worker sent back {name!r}, which is no file of a run.")
    run_folder = RunFolder(folder)
    with run_folder.claimed(resume=True):
        record = run_folder.record
        if record.exists() and record.read_bytes() != packed.get(record.name):
            raise JobError(f"Another command put a different run in {folder} meanwhile.")
        if run_folder.is_finished:  # by another command, which may be reading it now
            return
        # In this order, a crash leaves a folder that counts as a run, and not as a finished one.
        for name in sorted(packed, key=lambda name: (name != record.name, name == run_folder.scores.name)):
            write_file(folder / name, packed[name])


def train_elsewhere(arguments: dict[str, Any], begun: RunFiles, home: str, within: str) -> tuple[RunFiles, str | None]:
    """Carry on from the ``begun`` files, in a temporary folder ``within`` another. Results name ``home`` instead."""
    with TemporaryDirectory(dir=within) as scratch:
        folder = Path(scratch)
        unpack(begun, folder)
        reason = Job(folder, arguments).run()
        if reason is None:
            scores = RunFolder(folder).scores
            save_description(scores, "evaluation", load_description(scores, "evaluation") | {"agent": home})
        return pack(folder), reason and reason.replace(scratch, home)
