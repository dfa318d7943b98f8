"""Where jobs run."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from stl_gym.errors import StlGymError, import_extra, require_whole
from stl_gym.progress import Progress
from stl_gym.workflows.sweep.jobs import Job
from stl_gym.workflows.sweep.local import run_locally

_ADDRESS = re.compile(r"((tcp|tls)://)?(\w[\w.-]*|\[[\da-fA-F:]+\]):(?P<port>\d{1,5})")


@dataclass(frozen=True)
class Pool:
    """The cluster at ``scheduler``, or else local ``workers``: by default one a core, and with 0 this process."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_whole("workers", self.workers, least=0)
        if self.scheduler is not None:
            if self.workers is not None:
                raise StlGymError("Give either workers or a scheduler, which brings workers of its own.")
            address = isinstance(self.scheduler, str) and _ADDRESS.fullmatch(self.scheduler)
            if not (address and 0 < int(address["port"]) < 2**16):
                raise StlGymError(f"A scheduler's address looks like tcp://127.0.0.1:8786, not {self.scheduler!r}.")
            import_extra("distributed", "sweep")

    def finish(self, jobs: Sequence[Job], progress: Progress) -> dict[Path, str]:
        """Run the jobs that are not finished. Returns the reason for each that failed, by its folder."""
        pending, failures = [job for job in jobs if not job.is_finished], {}
        if self.workers == 0 or not pending:
            outcomes = ((job, job.run(progress)) for job in pending)
        elif self.scheduler is None:
            outcomes = run_locally(pending, self.workers)
        else:
            from stl_gym.workflows.sweep.cluster import run_on_cluster

            outcomes = run_on_cluster(pending, self.scheduler)
        skipped = len(jobs) - len(pending)
        progress("Runs", skipped, len(jobs))
        with closing(outcomes):  # an interrupt must stop the workers too
            for done, (job, reason) in enumerate(outcomes, start=skipped + 1):
                if reason is not None:
                    failures[job.folder] = reason
                progress("Runs", done, len(jobs))
        return {job.folder: failures[job.folder] for job in pending if job.folder in failures}


def describe_failures(failures: Mapping[Path, str], total: int) -> str:
    """A message that lists the result of `Pool.finish`, out of ``total`` runs."""
    lines = (f"  {folder.name}: {reason}" for folder, reason in failures.items())
    return "\n".join([f"{len(failures)} of {total} runs failed. The same command tries them again.", *lines])
