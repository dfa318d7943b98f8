"""The commands that drive or plan a formula."""

import inspect
from typing import Annotated, Any

from typer import Argument, Option

from stl_gym.cli import options, output
from stl_gym.cli.reporting import Files, meets, report
from stl_gym.errors import StlGymError

_NOISE_NOTE = "A plan leaves out the world's noise; `stl-gym run`, with no --minimize or --margin, drives through it."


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
    minimize: options.Minimize = None,
    margin: options.Margin = None,
    gif: options.Gif = None,
    figure: options.FigureFile = None,
    csv: options.CsvFile = None,
    rules: options.RulesName = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> int:  # fmt: skip
    """Drive one formula. Exits with 1 if it is not satisfied, or is below --margin."""
    from stl_gym.workflows import running

    files, is_planned = Files(gif, figure, csv), minimize is not None or margin is not None
    files.check(several=starts > 1 or len(agent or ()) > 1)
    origins: dict[str, Any] = {"start": options.parse_start(start), "starts": starts, "seed": seed}
    with output.working() as progress:
        drives = running.run(
            formula, agent or None, world, rules=rules, minimize=minimize, margin=margin, progress=progress, **origins
        )
        if is_planned and drives["planner"][0].world.noise:
            print(_NOISE_NOTE)
    return report(drives, files, as_json, not agent, margin)


def plan(
    formula: Annotated[str | None, Argument(metavar="[FORMULA]", help="One formula; or give --specs.")] = None,
    specs: options.Specs = None,
    world: options.WorldName = None,
    solver: Annotated[str, Option(help="gradient or ipopt.")] = "gradient",
    start: options.Start = None,
    starts: options.Starts = 1,
    minimize: options.Minimize = None,
    margin: options.Margin = None,
    device: options.DeviceName = None,
    changes: options.Changes = None,
    gif: options.Gif = None,
    figure: options.FigureFile = None,
    csv: options.CsvFile = None,
    rules: options.RulesName = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> int:
    """Optimise a trajectory for a formula, or for each of a suite. Exits with 1 if one fails or is below --margin."""
    from stl_gym.planning.planner import plan_suite
    from stl_gym.world.suite import Suite

    if (formula is None) == (specs is None):
        raise StlGymError("Give either a formula or --specs.")
    if specs is not None and gif:
        raise StlGymError("--gif draws one formula. For a suite, use --figure.")
    files = Files(gif, figure, csv)
    files.check(several=starts > 1 or specs is not None)
    suite = Suite.load(specs if formula is None else [formula], world, rules)  # type: ignore[arg-type]
    settings = options.parse_changes(changes, ["rules", *inspect.signature(plan_suite).parameters])
    given = {"device": device or None, "minimize": minimize, "margin": margin}
    settings |= {name: value for name, value in given.items() if value is not None}
    with output.working() as progress:
        if suite.world.noise:
            print(_NOISE_NOTE)
        origin = options.parse_start(start)
        plans = plan_suite(suite, solver=solver, start=origin, starts=starts, seed=seed, progress=progress, **settings)
    if specs is None:
        details = {"status": plans.statuses[0, 0], "seconds": plans.seconds}
        return report({"planner": plans.of(0)}, files, as_json, True, margin, **details)
    files.save({"planner": list(plans)})
    crossing, short = int(plans.crossing.sum()), sum(each.satisfied and not meets(each, margin) for each in plans)
    summary = {**plans.summary(), "seconds": plans.seconds, "statuses": plans.status_counts, "crossing_plans": crossing}
    if as_json:
        output.print_json(summary | ({} if margin is None else {"below_margin": short}))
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
        if short:
            print(f"Of the satisfied plans, {short:,} are below the margin of {margin:g}.")
    return int(short > 0 or not plans.satisfied.all())
