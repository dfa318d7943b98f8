"""Train every variant on several seeds, and compare them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from stl_gym.agents.algorithms import trainer_class
from stl_gym.agents.run_folder import FinishedRun, RunFolder
from stl_gym.errors import StlGymError, require_whole
from stl_gym.files import PathLike
from stl_gym.progress import Progress, silent
from stl_gym.workflows.sweep.grid import MOST_RUNS, variants
from stl_gym.workflows.sweep.jobs import Job, claim
from stl_gym.workflows.sweep.pool import Pool
from stl_gym.workflows.sweep.report import Row, Sweep
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import WorldLike


def sweep(
    out: PathLike,
    specs: SuiteLike | None = None,
    world: WorldLike | None = None,
    *,
    algos: str | Iterable[str] = "bptt",
    encodings: PathLike | Iterable[PathLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int = 3,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    rules: str | None = None,
    progress: Progress = silent,
) -> Sweep:
    """`train` algorithms × encodings × settings × seeds into ``out``, skipping the runs that are finished there.

    A run that fails stops no other, and is listed in the result's ``failures``. Workers are new processes, so a
    script must call this under ``if __name__ == "__main__":``.

    Args:
        encodings: names or saved files; by default each algorithm's own.
        settings: a value or a list of them for each setting, such as ``{"hidden": [32, 64], "embedding.size": 10}``.
            Each applies to the algorithms and encodings that have it.
        seeds: how many, counting up from ``seed``.
        workers: local processes; by default one a core. With 0, the runs take turns in this one.
        scheduler: the address of a Dask cluster to use instead.
        rules: by default those of the runs that are in ``out`` already, or else as for `Suite.load`.
    """
    folder, pool, grid = Path(out), Pool(workers, scheduler), variants(algos, encodings, settings or {})
    require_whole("seeds", seeds, most=MOST_RUNS // len(grid))
    require_whole("The seed", seed, least=0)
    suite, numbers = _shared_suite({variant.algo for variant in grid}, specs, world), list(range(seed, seed + seeds))
    earlier = next((RunFolder(record.parent) for record in sorted(folder.glob("runs/*/run.json"))), None)
    suite = Suite.load(suite, rules=rules or (earlier.load_suite().rules if earlier else None))
    jobs = {
        (row, each): Job.checked(
            folder / "runs" / f"{variant.name}-seed{each}", specs=suite, seed=each, **variant.arguments
        )
        for each in numbers  # first every variant once, so that a sweep which is cut short still compares them
        for row, variant in enumerate(grid)
    }
    claim(folder, "sweep", {"specs": suite.name, "world": suite.world.name})
    skipped = sum(job.is_finished for job in jobs.values())
    failures = pool.finish(list(jobs.values()), progress)
    rows = [Row(variant, {}) for variant in grid]
    for (row, each), job in jobs.items():
        if job.folder not in failures:
            rows[row].runs[each] = FinishedRun(job.folder)
    result = Sweep(folder, suite.name, numbers, rows, failures, skipped)
    result.save()
    return result


def _shared_suite(algos: set[str], specs: SuiteLike | None, world: WorldLike | None) -> Suite:
    if specs is not None:
        return Suite.load(specs, world)
    first, *others = (Suite.load(trainer_class(algo).default_specs(world), world) for algo in algos)
    if any(other.formulas != first.formulas for other in others):
        raise StlGymError("These algorithms train on different suites by default. Choose one for all with --specs.")
    return first
