"""Run the study, and write its report."""

from pathlib import Path

from stl_gym.embeddings.encoding import Encoding, load_encoding
from stl_gym.embeddings.stl2vec import embed
from stl_gym.errors import StlGymError, import_extra, require_whole
from stl_gym.files import PathLike, require_unused_folder, write_file
from stl_gym.progress import Progress, silent
from stl_gym.storage import load_description, save_description
from stl_gym.workflows.study import figures, tables
from stl_gym.workflows.study.methods import METHODS, PAPER_EMBEDDING, RECIPES, training_arguments
from stl_gym.workflows.study.tables import Runs, Table
from stl_gym.workflows.training import train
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
    progress: Progress = silent,
) -> dict[str, Table]:
    """Train every method under both recipes on ``paper194``, and write the tables and figures into ``out``.

    ``quick`` takes one seed, 300 epochs, and the gradient planner in place of IPOPT. Finished runs are kept,
    so a second call with the same arguments carries on where the first stopped.
    """
    folder, suite = Path(out), Suite.load("paper194")
    seeds, epochs = (
        (1 if quick else 3) if seeds is None else seeds,
        (300 if quick else 1100) if epochs is None else epochs,
    )
    require_whole("seeds", seeds)
    require_whole("epochs", epochs)
    require_whole("The seed", seed, least=0)
    paper_embedding = PAPER_EMBEDDING | ({"solver": "gradient"} if quick else {})
    if not quick:
        import_extra("casadi", "ipopt")
    _claim(folder, {"epochs": epochs, "quick": quick, "seed": seed})
    train(suite.subset([0, 1]), updates=1)  # compiles, so that the first method's times do not pay for that

    runs: Runs = {recipe: {method: [] for method in methods} for recipe, methods in RECIPES.items()}
    jobs = [(recipe, method, seed + k) for k in range(seeds) for recipe in runs for method in runs[recipe]]
    for number, (recipe, method, run_seed) in enumerate(jobs):
        progress("Runs", number, len(jobs))
        arguments = training_arguments(recipe, method, suite, epochs)
        arguments |= {"embedding": paper_embedding} if arguments.get("embedding") else {}
        place = folder / "runs" / f"{recipe}-{method}-{run_seed}"
        runs[recipe][method].append(train(out=place, resume=True, seed=run_seed, progress=progress, **arguments))
    progress("Runs", len(jobs), len(jobs))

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


def _claim(folder: Path, design: dict[str, int]) -> None:
    record = folder / "study.json"
    if not record.exists():
        require_unused_folder(folder)
        save_description(record, "study", {"design": design})
    elif (earlier := load_description(record, "study").get("design")) != design:
        raise StlGymError(f"{folder} holds a study with other arguments ({earlier}). Choose another folder.")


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
