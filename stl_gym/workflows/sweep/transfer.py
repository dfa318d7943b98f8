"""Run folders as bytes, so that a worker needs no disk in common with the caller."""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stl_gym.agents.run_folder import RunFolder
from stl_gym.errors import JobError
from stl_gym.files import write_file
from stl_gym.storage import load_description, save_description
from stl_gym.workflows.sweep.jobs import Job

Parcel = dict[str, bytes]  # each file's content, by its path within the folder

_RUN_FILE = re.compile(r"\w+\.(json|csv|safetensors|png|gif)|tensorboard/events(\.\w+)+", re.ASCII)


def pack(folder: Path) -> Parcel:
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_bytes() for name, file in files.items() if _RUN_FILE.fullmatch(name)}


def unpack(parcel: Mapping[str, bytes], folder: Path) -> None:
    """Write nothing unless every name is one that a run folder holds, so that none can lead outside."""
    for name in parcel:
        if not _RUN_FILE.fullmatch(name):
            raise JobError(f"A worker sent back {name!r}, which is no file of a run.")
    run_folder = RunFolder(folder)
    with run_folder.claimed(resume=True):
        record = run_folder.record
        if record.exists() and record.read_bytes() != parcel.get(record.name):
            raise JobError(f"Another command put a different run in {folder} meanwhile.")
        if run_folder.is_finished:  # by another command, which may be reading it now
            return
        # In this order, a crash leaves a folder that counts as a run, and not as a finished one.
        for name in sorted(parcel, key=lambda name: (name != record.name, name == run_folder.scores.name)):
            write_file(folder / name, parcel[name])


def train_elsewhere(arguments: dict[str, Any], begun: Parcel, home: str, within: str) -> tuple[Parcel, str | None]:
    """Carry on from the ``begun`` files, in a temporary folder ``within`` another. Results name ``home`` instead."""
    with TemporaryDirectory(dir=within) as scratch:
        folder = Path(scratch)
        unpack(begun, folder)
        reason = Job(folder, arguments).run()
        if reason is None:
            scores = RunFolder(folder).scores
            save_description(scores, "evaluation", load_description(scores, "evaluation") | {"agent": home})
        return pack(folder), reason and reason.replace(scratch, home)
