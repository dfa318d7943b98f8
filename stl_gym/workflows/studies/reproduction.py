"""Run the study, and write its report."""

from itertools import product
from pathlib import Path

from stl_gym.agents.run_folder import FinishedRun
from stl_gym.embeddings.encoding import Encoding, load_encoding
from stl_gym.embeddings.stl2vec.training import embed
from stl_gym.errors import JobError, import_extra, require_whole
from stl_gym.files import PathLike, write_file
from stl_gym.progress import Progress, silent
from stl_gym.storage import save_description
from stl_gym.workflows.studies import figures, tables
from stl_gym.workflows.studies.methods import METHODS, PAPER_EMBEDDING, RECIPES, training_arguments
from stl_gym.workflows.studies.tables import Runs
from stl_gym.workflows.sweep.jobs import Job, claim
from stl_gym.workflows.sweep.pool import Pool, describe_failures
from stl_gym.workflows.tables import Table
from stl_gym.world.suite import Suite

_FIGURES = {
    "curves.png": "Fig. 5: learning curves, with the range over seeds",
    "trajectories.png": "Fig. 6: trajectories from 10 starts",
    "vectors.png": "The vectors of paper369 on their first two principal axes",
}


def reproduce(
    out: PathLike,
    *,
    quick: bool = False,
    seeds: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Table]:
    """Train every method under both recipes on ``paper194``, and write the tables and figures into ``out``.

    ``quick`` takes one seed, 300 epochs, and the gradient planner in place of IPOPT. Finished runs are kept,
    so a second call with the same arguments carries on where the first stopped. ``workers`` and ``scheduler`` are
    those of `sweep`, but by default the runs take turns in this process.
    """
    folder, suite = Path(out), Suite.load("paper194")
    seeds = (1 if quick else 3) if seeds is None else seeds
    epochs = (300 if quick else 1100) if epochs is None else epochs
    require_whole("seeds", seeds)
    require_whole("epochs", epochs)
    require_whole("The seed", seed, least=0)
    paper_embedding = PAPER_EMBEDDING | ({"solver": "gradient"} if quick else {})
    if not quick:
        import_extra("casadi", "ipopt")
    pool = Pool(workers if workers is not None or scheduler else 0, scheduler)
    claim(folder, "study", {"epochs": epochs, "quick": quick, "seed": seed})

    jobs = {}
    for run_seed, recipe in product(range(seed, seed + seeds), RECIPES):
        for method in RECIPES[recipe]:
            arguments = training_arguments(recipe, method, suite, epochs)
            arguments |= {"embedding": paper_embedding} if arguments.get("embedding") else {}
            place = folder / "runs" / f"{recipe}-{method}-{run_seed}"
            jobs[recipe, method, run_seed] = Job.checked(place, seed=run_seed, **arguments)
    if failures := pool.finish(list(jobs.values()), progress):
        raise JobError(describe_failures(failures, len(jobs)))
    runs: Runs = {recipe: {method: [] for method in methods} for recipe, methods in RECIPES.items()}
    for (recipe, method, _), job in jobs.items():
        runs[recipe][method].append(FinishedRun(job.folder))

    rules = {"the paper's rule": ("paper", paper_embedding), "graded": ("graded", {})}
    embeddings = {
        label: _embedding(folder / f"{name}369.safetensors", settings, seed, progress)
        for label, (name, settings) in rules.items()
    }
    results = tables.make_tables(runs, embeddings)
    labelled = {recipe: {METHODS[method].label: done for method, done in runs[recipe].items()} for recipe in runs}
    figures.draw_curves_by_recipe(labelled, folder / "curves.png")
    figures.draw_trajectories(runs, folder / "trajectories.png")
    figures.draw_vectors(embeddings, folder / "vectors.png")
    write_file(folder / "report.md", _report(results, seeds, epochs, quick))
    save_description(folder / "results.json", "results", {name: table._asdict() for name, table in results.items()})
    return results


def _embedding(path: Path, settings: dict, seed: int, progress: Progress) -> Encoding:
    if not path.exists():
        embed("paper369", seed=seed, progress=progress, **settings).save(path)
    return load_encoding(path)


def _report(results: dict[str, Table], seeds: int, epochs: int, quick: bool) -> str:
    scope = f"`paper194`, {epochs:,} epochs, {seeds} training seed{'s' * (seeds > 1)}. "
    if quick:
        scope += "This is the quick version: its runs are too short to judge the paper's claims, and it uses no IPOPT. "
    scope += "The paper's robustness is on another scale, so only the order of methods and ratios of times compare."
    parts = ["# The STL2vec study", scope, *(f"## {table.title}\n\n{table.markdown()}" for table in results.values())]
    return "\n\n".join([*parts, *(f"## {title}\n\n![{title}]({name})" for name, title in _FIGURES.items())]) + "\n"
