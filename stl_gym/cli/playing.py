"""The command that opens the interactive window."""

from typing import Annotated

from typer import Argument, Option

from stl_gym.cli import options, output


def play(
    formula: Annotated[
        str | None, Argument(metavar="[FORMULA]", help="The one to begin with; or English, with that extra.")
    ] = None,
    agent: Annotated[
        str | None, Option(metavar="A", help="Use this agent alone. By default, whichever run would choose.")
    ] = None,
    world: options.WorldName = None,
    specs: options.Specs = None,
    start: options.Start = None,
    rules: options.RulesName = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Open a window in which an agent, or you, drive any formula."""
    from stl_gym.workflows.play import loop

    with output.working():
        print("Preparing the first episode...")
        played = loop.play(formula, agent, world, specs=specs, start=options.parse_start(start), seed=seed, rules=rules)
    fields = ("robustness", "satisfied", "rules", "states", "controls")
    episodes = [
        {"formula": str(each.formula), "driver": driver, **{field: getattr(each, field) for field in fields}}
        for driver, each in played
    ]
    if as_json:
        output.print_json({"episodes": episodes})
    elif played:
        rows = ([each.formula, driver, each.robustness, "yes" if each.satisfied else "no"] for driver, each in played)
        output.print_table(["Formula", "Driver", "Robustness", "Satisfied"], rows)
