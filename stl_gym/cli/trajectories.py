"""The commands that drive or plan a formula."""

import inspect
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stl_gym.cli import options
from stl_gym.errors import StlGymError
from stl_gym.files import require_writable

if TYPE_CHECKING:
    from stl_gym.world.trajectory import Trajectory


def run(
    formula: options.FormulaText,
    agent: Annotated[
        list[str] | None,
        Option(metavar="A", help="Use this agent alone; repeat it to overlay several. By default a shipped "
               "agent tries first, then the planner."),
    ] = None,
    world: options.WorldName = None,
    start: options.Start = None,
    starts: options.Starts = 1,
    gif: options.Gif = None,
    figure: options.FigureFile = None,
    rules: options.RulesName = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> int:  # fmt: skip
    """Drive one formula. Exits with 1 if it is not satisfied."""
    from stl_gym.cli import output
    from stl_gym.workflows import running

    require_writable(gif)
    require_writable(figure)
    origins: dict[str, Any] = {"start": options.parse_start(start), "starts": starts, "seed": seed}
    with output.working():
        drives = running.run(formula, agent or None, world, rules=rules, **origins)
    return report(drives, gif, figure, as_json, searched=not agent)


def plan(
    formula: Annotated[str | None, Argument(metavar="[FORMULA]", help="One formula; or give --specs.")] = None,
    specs: options.Specs = None,
    world: options.WorldName = None,
    solver: Annotated[str, Option(help="gradient or ipopt.")] = "gradient",
    start: options.Start = None,
    starts: options.Starts = 1,
    device: options.DeviceName = None,
    changes: options.Changes = None,
    gif: options.Gif = None,
    figure: options.FigureFile = None,
    rules: options.RulesName = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> int:
    """Optimise a trajectory for a formula, or for each of a suite. Exits with 1 if one is not satisfied."""
    from stl_gym.cli import output
    from stl_gym.planning.planner import plan_suite
    from stl_gym.world.suite import Suite

    if (formula is None) == (specs is None):
        raise StlGymError("Give either a formula or --specs.")
    if specs is not None and gif:
        raise StlGymError("--gif draws one formula. For a suite, use --figure.")
    require_writable(gif)
    require_writable(figure)
    suite = Suite.load(specs if formula is None else [formula], world, rules)  # type: ignore[arg-type]
    settings = options.parse_changes(changes, ["rules", *inspect.signature(plan_suite).parameters])
    settings |= {"device": device} if device else {}
    with output.working() as progress:
        if suite.world.noise:
            print("A plan leaves out the world's noise; `stl-gym run` drives through it.")
        origin = options.parse_start(start)
        plans = plan_suite(suite, solver=solver, start=origin, starts=starts, seed=seed, progress=progress, **settings)
    if specs is None:
        return report(
            {"planner": plans.of(0)}, gif, figure, as_json, status=plans.statuses[0, 0], seconds=plans.seconds
        )
    _draw({"planner": list(plans)}, None, figure)
    crossing = int(plans.crossing.sum())
    summary = {**plans.summary(), "seconds": plans.seconds, "statuses": plans.status_counts, "crossing_plans": crossing}
    if as_json:
        output.print_json(summary)
    else:
        scores = (
            summary["mean_robustness"],
            output.percent(summary["satisfied"]),
            summary["worst_spec"]["mean_robustness"],
        )
        header = ["Suite", "Plans", "Mean robustness", "Satisfied", "Worst spec", "Seconds"]
        output.print_table(header, [[suite.name, plans.robustness.size, *scores, f"{plans.seconds:.2f}"]])
        if crossing:
            print(f"The {plans.rules} rules judge only the samples. Between them, {crossing:,} satisfied plans fail.")
    return int(not plans.satisfied.all())


def _draw(drives: Mapping[str, Sequence["Trajectory"]], gif: Path | None, figure: Path | None) -> None:
    if gif:
        from stl_gym.rendering.animation import save_gif

        save_gif(drives, gif)
    if figure:
        from stl_gym.rendering.figures import plot, save_figure

        save_figure(plot(drives), figure)


def report(
    drives: Mapping[str, Sequence["Trajectory"]],
    gif: Path | None,
    figure: Path | None,
    as_json: bool,
    searched: bool = True,
    **details: Any,
) -> int:
    """``searched`` says that the planner had its turn, so a failure is the best that was found."""
    from stl_gym.cli import output

    _draw(drives, gif, figure)
    named = [(name, trajectory) for name, group in drives.items() for trajectory in group]
    first = named[0][1]
    episodes = [_episode(name, each) for name, each in named]
    if as_json:
        worst = min(episodes, key=lambda episode: (episode["satisfied"], episode["robustness"]))
        several = {"episodes": episodes} if len(episodes) > 1 else {}
        output.print_json({"formula": str(first.formula), **worst, **details, **several})
    else:
        if len(named) == 1:
            steps = zip_longest(first.states.tolist(), first.controls.tolist(), fillvalue=())
            output.print_table(["Step", *first.world.vehicle.inputs], [[t, *x, *u] for t, (x, u) in enumerate(steps)])
        print(first.formula)
        for name, trajectory in named:
            _print_verdict(name, trajectory, searched)
    return int(not all(each.satisfied for _, each in named))


def _episode(name: str, trajectory: "Trajectory") -> dict[str, Any]:
    from stl_gym.logic.analysis.structure import region_roles

    failure = trajectory.failure
    roles = region_roles(failure.crossed) if failure and failure.crossed is not None else None
    crossed = sorted(roles.forbidden | roles.triggers) if roles else []
    return {
        "agent": name,
        **{field: getattr(trajectory, field) for field in ("robustness", "satisfied", "rules", "states", "controls")},
        "failure": failure and failure.summary(),
        "crossings": [{"region": region, "step": failure and failure.step} for region in crossed],
    }


def _print_verdict(name: str, trajectory: "Trajectory", searched: bool) -> None:
    score = f"robustness {trajectory.robustness:.4f}, by the {trajectory.rules} rules"
    if failure := trajectory.failure:
        print(f"Not satisfied by {name}: {score}. {failure.describe()}")
        if searched and not failure.impossible:
            print("  No satisfying trajectory was found from this start; this is the best attempt.")
    else:
        print(f"Satisfied by {name}: {score}.")
