"""A training run that is asked for."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from stl_gym.agents.run_folder import RunFolder
from stl_gym.errors import StlGymError
from stl_gym.files import locked, require_unused_folder
from stl_gym.progress import Progress, silent
from stl_gym.storage import load_description, save_description
from stl_gym.workflows.training.pipeline import reason_for, settle, train
from stl_gym.workflows.training.recipe import Request
from stl_gym.world.suite import Suite


@dataclass(frozen=True, eq=False)
class Job:
    """A call of `train` into ``folder`` that can be sent to another process."""

    folder: Path
    arguments: dict[str, Any]  # keywords for `train`; they name no file, so they hold on any machine

    @staticmethod
    def checked(
        folder: Path,
        *,
        specs: Suite,
        seed: int,
        encoding: str,
        algo: str | None = None,
        embedding: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> "Job":
        """Raises if the run could not be trained, or if the folder holds anything but this very run."""
        run_folder = RunFolder(folder)
        require_unused_folder(folder, unless=run_folder.record)
        request = Request(specs, None, algo, encoding, seed, embedding or {}, settings, specs.rules)
        try:
            recipe, given = settle(_spelled_out(request) if run_folder.record.exists() else request, run_folder)
        except StlGymError as error:
            raise StlGymError(f"The run {folder.name}: {error}") from None
        vectors = encoding if recipe.encoding == encoding else given  # a name, or what the file holds
        choices = {"specs": specs, "algo": algo, "encoding": vectors, "seed": seed, "embedding": embedding}
        job = Job(folder, choices | settings)
        if job.is_finished and not run_folder.checkpoint.exists():
            advice = "Put it back, or delete that run's folder to train it again."
            raise StlGymError(f"{run_folder.checkpoint} is missing. {advice}")
        return job

    @property
    def is_finished(self) -> bool:
        """Whether the folder holds the run's scores."""
        return RunFolder(self.folder).is_finished

    def run(self, progress: Progress = silent) -> str | None:
        """Train, or carry on training. Returns the reason for a failure, which must not stop the other runs."""
        try:
            _compile()
            train(out=self.folder, resume=True, progress=progress, **self.arguments)
        except Exception as error:
            return reason_for(error)
        return None


def _spelled_out(request: Request) -> Request:
    """With the defaults stated, since a resumed run would otherwise keep its own, such as an older version's."""
    fresh, _ = request.resolve()
    embedding = asdict(fresh.embedding) if fresh.encoding == "stl2vec" else {}
    return replace(request, algo=fresh.algo, embedding=embedding, settings=asdict(fresh.settings))


@cache
def _compile() -> None:
    """Train a tiny run, so that the seconds of a process's first real one do not pay for compiling."""
    train(["F r1", "F r2"], updates=1, embedding={"epochs": 1})


def claim(folder: Path, kind: str, design: Mapping[str, Any]) -> None:
    """Take an unused folder for many runs, or one that was taken for the same ``design``."""
    record = folder / f"{kind}.json"
    require_unused_folder(folder, unless=record)  # or the lock's file would be left among a stranger's
    with locked(folder / ".lock"):
        require_unused_folder(folder, unless=record)
        if not record.exists():
            save_description(record, kind, {"design": design})
    if (earlier := load_description(record, kind).get("design")) != design:
        raise StlGymError(f"{folder} holds a {kind} with other arguments ({earlier}). Choose another folder.")
