"""The command that generates tasks."""

from pathlib import Path
from typing import Annotated

from typer import Option

from stl_gym.cli.options import AsJson, RulesName, Seed, WorldName
from stl_gym.files import creating, require_new_file


def tasks(
    out: Annotated[Path, Option(metavar="F", help="The suite file to make.")] = Path("tasks.txt"),
    count: Annotated[int, Option(help="How many formulas.")] = 200,
    split: Annotated[str, Option(help="train, unseen or deeper. The last two never overlap the first.")] = "train",
    world: WorldName = None,
    seed: Seed = 0,
    rules: RulesName = None,
    as_json: AsJson = False,
) -> None:
    """Generate a suite of feasible formulas for a world."""
    from stl_gym.cli import output
    from stl_gym.tasks.generation import generate_tasks

    require_new_file(out)
    with output.working() as progress:
        suite = generate_tasks(
            count, world or "paper", split=split, seed=seed, rules=rules or "strict", progress=progress
        )
    with creating(out) as partial:
        suite.save(partial)
    if as_json:
        return output.print_json({"out": str(out), "specs": len(suite)})
    print(f"Wrote {len(suite):,} formulas to {out}")
