"""Several agents under one protocol."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stl_gym.agents.driving import Driver, suite_for, wanted_keywords
from stl_gym.agents.evaluation import Evaluation, evaluate_driver
from stl_gym.agents.loading import resolve_all
from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, locked, require_unused_folder
from stl_gym.progress import Progress, silent
from stl_gym.storage import save_table
from stl_gym.world.suite import SuiteLike
from stl_gym.world.world import WorldLike


def compare(
    agents: Sequence[Any],
    specs: SuiteLike | None = None,
    world: WorldLike | None = None,
    *,
    starts: int = 30,
    seed: int = 0,
    out: PathLike | None = None,
    rules: str | None = None,
    progress: Progress = silent,
) -> list[Evaluation]:
    """`evaluate` each agent on the same episodes: of ``specs``, or else of the agents' own suite.

    ``out`` receives a table, a plot, and every episode's score and trajectory, in a folder for each
    agent if there are several.
    """
    if out is not None:
        require_unused_folder(out)
    named = resolve_all(agents, seed)
    own = [
        suite_for(name, agent, specs, world, rules)
        for name, agent in named.items()
        if wanted_keywords(name, agent).keys() & {"specs", "world", "rules"}
    ]
    if any(suite.formulas != own[0].formulas or suite.world != own[0].world for suite in own):
        raise StlGymError("These agents have different suites or worlds. Choose one for all with --specs and --world.")
    if len({suite.rules for suite in own}) > 1:
        raise StlGymError("These agents were trained under different rules. Choose those for all with --rules.")
    drivers = [Driver(name, agent, own[0] if own else specs, world, rules) for name, agent in named.items()]
    evaluations = [evaluate_driver(driver, starts, seed, progress) for driver in drivers]
    if out is not None:
        with locked(Path(out, ".lock")):
            require_unused_folder(out)  # another command may have filled it meanwhile
            _save(evaluations, Path(out))
    return evaluations


def _save(evaluations: Sequence[Evaluation], folder: Path) -> None:
    from stl_gym.rendering.figures import save_figure
    from stl_gym.workflows.training.charts import draw_comparison

    rows = []
    for number, evaluation in enumerate(evaluations, start=1):
        name = re.sub(r"[^\w-]+", "_", evaluation.agent).strip("_")[-60:]
        evaluation.save(folder if len(evaluations) == 1 else folder / f"{number}-{name}")
        summary = evaluation.summary()
        scores = [value for score, ends in summary["intervals"].items() for value in (summary[score], *ends)]
        rows.append([evaluation.agent, *scores, summary["worst_spec"]["mean_robustness"], evaluation.fingerprint])
    columns = [score + end for score in ("mean_robustness", "satisfied") for end in ("", "_low", "_high")]
    save_table(folder / "comparison.csv", ["agent", *columns, "worst_spec", "fingerprint"], rows)
    save_figure(draw_comparison(evaluations), folder / "comparison.png")
