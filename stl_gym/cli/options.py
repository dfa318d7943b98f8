"""Options that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from stl_gym.errors import StlGymError

WORLDS = "paper, hard, warehouse, doors, or a TOML file."

FormulaText = Annotated[str, Argument(metavar="FORMULA", help='Such as "F[0,10] r2 & G !r3".')]
Specs = Annotated[
    str | None,
    Option(metavar="S", help="paper369, paper194, tasks-train, tasks-unseen, tasks-deeper, or a file of formulas."),
]
WorldName = Annotated[str | None, Option(metavar="W", help=WORLDS)]
RulesName = Annotated[
    str | None,
    Option(metavar="R", help="strict (default); sampled ignores the path between samples; forgiving, duties left open; "
           "classic both, as the published suites do."),
]  # fmt: skip
Seed = Annotated[int, Option(help="Fixes every random choice.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Gif = Annotated[Path | None, Option(metavar="F", help="Save an animation.")]
FigureFile = Annotated[Path | None, Option(metavar="F", help="Save a picture: PNG, PDF or SVG.")]
CsvFile = Annotated[Path | None, Option(metavar="F", help="Save the times, states and controls, as check reads them.")]
Minimize = Annotated[str | None, Option(metavar="time|length|effort", help="Plan for the least of this.")]
Margin = Annotated[float | None, Option(metavar="M", help="The least robustness that a plan must have.")]
Start = Annotated[str | None, Option(metavar="X,Y,...", help="The start state, in place of a random one.")]
DeviceName = Annotated[
    str | None, Option(metavar="D", help="cpu or cuda. By default cuda if there is one and the job is large enough.")
]
Starts = Annotated[int, Option(help="Starts for each formula.")]
Changes = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting; may be repeated.")]


def parse_changes(changes: Iterable[str] | None, reserved: Iterable[str] = ()) -> dict[str, Any]:
    """The settings of NAME=VALUE ``changes``, with values read as JSON where they can be.

    ``reserved`` are the called function's own parameters, which are refused.
    """
    settings = {}
    for change in changes or ():
        name, equals, text = (part.strip() for part in change.partition("="))
        name = name.replace("-", "_")
        if not equals or name in reserved:
            raise StlGymError(f"--set takes a setting as NAME=VALUE, such as learning_rate=0.01, not {change!r}.")
        try:
            settings[name] = json.loads(text.lower().replace("_", "") if not text.startswith(".") else "0" + text)
        except ValueError:
            settings[name] = text
    return settings


def parse_start(text: str | None) -> list[float] | None:
    """The numbers of ``--start``, or None if it was not given."""
    try:
        return None if text is None else [float(number) for number in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        raise StlGymError(f"--start takes numbers with commas between them, such as 0.3,0.3,0, not {text!r}.") from None
