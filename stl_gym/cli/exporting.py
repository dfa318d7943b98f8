"""The command that exports an agent."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stl_gym.cli.options import AsJson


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
    from stl_gym.cli import output

    with output.working():
        widths = exporting.export(agent, out, specs)
    if as_json:
        return output.print_json({"out": str(out), **widths})
    rows = [
        [side.removesuffix("s"), name, f"(batch, {width})"] for side in widths for name, width in widths[side].items()
    ]
    output.print_table(["", "Name", "Shape"], rows)
    print(f"Wrote {out}. Each episode starts with a state of zeros.")
