"""The commands that train, score and export agents."""

import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stl_gym.cli import output
from stl_gym.cli.options import AsJson, Changes, DeviceName, RulesName, Seed, Specs, Starts, WorldName, parse_changes
from stl_gym.files import InUseError

if TYPE_CHECKING:
    from stl_gym.workflows.training.pipeline import Run


def train(
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder; by default a new one under runs/.")] = None,
    specs: Specs = None,
    world: WorldName = None,
    algo: Annotated[
        str | None, Option(metavar="A", help="bptt (default), generalist, recurrent-ppo, ppo or sac.")
    ] = None,
    encoding: Annotated[
        str | None,
        Option(metavar="E", help="stl2vec (default), one_hot, integer, random, learned, none, program, or a file."),
    ] = None,
    updates: Annotated[int | None, Option(help="Short for --set updates=N.")] = None,
    device: DeviceName = None,
    changes: Changes = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    seed: Annotated[int | None, Option(help="Fixes every random choice.  [default: 0]")] = None,
    rules: RulesName = None,
    as_json: AsJson = False,
) -> None:
    """Plan, embed, train, evaluate and draw, from scratch.

    --set embedding.NAME=VALUE changes a setting of STL2vec.
    """
    from stl_gym.workflows.training import pipeline, recipe

    settings = parse_changes(changes, inspect.signature(pipeline.train).parameters)
    settings |= {name: value for name, value in (("updates", updates), ("device", device)) if value is not None}
    choices: dict[str, Any] = {"algo": algo, "encoding": encoding, "seed": seed, "resume": resume, "rules": rules}
    with output.working() as progress:
        train_into = partial(
            pipeline.train, specs, world, progress=progress, **choices, **recipe.split_settings(settings)
        )
        run = train_into(out=out) if out or resume else _in_new_folder(train_into, algo or "bptt")
    summary = run.summary()
    if as_json:
        return output.print_json(summary)
    output.print_evaluations([summary])
    seconds, speed = summary["seconds"]["total"], summary["rollouts_per_second"]
    print(f"Done in {seconds:.0f} s, training at {speed:,.0f} rollouts a second.")
    saved = "The agent is" if run.drawing_error else "The agent, learning_curve.png and rollouts.gif are"
    print(f"{saved} in {run.folder}")


def _in_new_folder(train_into: Callable[..., "Run"], algo: str) -> "Run":
    """Only claiming a folder shows that it is free: another command may begin in the same second."""
    name, number = f"{algo}-{time.strftime('%Y%m%d-%H%M%S')}", 1
    while True:
        with suppress(InUseError):
            return train_into(out=Path("runs", name if number == 1 else f"{name}-{number}"))
        number += 1


def evaluate(
    agents: Annotated[
        list[str], Argument(metavar="AGENT...", help="A shipped name, a run folder or module:attribute.")
    ],
    specs: Specs = None,
    world: WorldName = None,
    starts: Starts = 30,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save a table, a plot and every episode.")] = None,
    seed: Seed = 0,
    rules: RulesName = None,
    as_json: AsJson = False,
) -> None:
    """Score agents on the same fresh episodes, by exact robustness."""
    from stl_gym.workflows.comparison import compare

    with output.working() as progress:
        evaluations = compare(agents, specs, world, starts=starts, seed=seed, out=out, rules=rules, progress=progress)
    summaries = [evaluation.summary() for evaluation in evaluations]
    if as_json:
        return output.print_json(summaries[0] if len(summaries) == 1 else {"agents": summaries})
    output.print_evaluations(summaries)
    if out:
        print(f"The table, comparison.png and the episodes are in {out}")


def export(
    agent: Annotated[str, Argument(metavar="AGENT", help="stl2vec, or the folder of a run that bptt trained.")],
    out: Annotated[Path, Option(metavar="F", help="A file that does not exist yet.")] = Path("agent.onnx"),
    specs: Annotated[
        str | None, Option(metavar="S", help="The formulas whose vectors the file carries; by default the agent's own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a BPTT agent's step to ONNX. Its recurrent state is an input and an output."""
    from stl_gym.agents import exporting

    with output.working():
        widths = exporting.export(agent, out, specs)
    if as_json:
        return output.print_json({"out": str(out), **widths})
    rows = [
        [side.removesuffix("s"), name, f"(batch, {width})"] for side in widths for name, width in widths[side].items()
    ]
    output.print_table(["", "Name", "Shape"], rows)
    print(f"Wrote {out}. Each episode starts with a state of zeros.")
