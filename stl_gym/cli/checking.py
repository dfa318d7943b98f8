"""The command that judges a recorded trace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stl_gym.cli import options
from stl_gym.files import require_writable

if TYPE_CHECKING:
    from stl_gym.workflows.checking import Judgement

_LONGEST_SUBFORMULA = 100  # characters


def check(
    formula: options.FormulaText,
    trace: Annotated[Path, Argument(metavar="TRACE.csv", help="A column for each signal, a row for each step.")],
    world: options.WorldName = None,
    plot: Annotated[
        Path | None, Option(metavar="F", help="Draw the signals and each subformula over time: PNG, PDF or SVG.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help='The time column, or "" for none. By default found by its name.')
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help='"." or ",", where the file leaves it in doubt.')
    ] = None,
    rules: options.RulesName = None,
    as_json: options.AsJson = False,
) -> int:
    """Judge a recorded trace, and say why. Exits with 1 if the formula is not satisfied."""
    from stl_gym.cli import output
    from stl_gym.workflows import checking

    require_writable(plot)
    judgement = checking.check(formula, trace, world, time=time, decimal=decimal, rules=rules)
    if plot:
        from stl_gym.rendering.figures import save_figure

        save_figure(judgement.plot(), plot)
    if as_json:
        output.print_json(judgement.summary())
    else:
        _print(judgement)
    return int(not judgement.satisfied)


def _print(judgement: "Judgement") -> None:
    from stl_gym.cli import output
    from stl_gym.rendering.text import shorten

    (first, last), samples, reason = judgement.steps, len(judgement.trace.states), judgement.reasons[-1]
    print(f"{'Satisfied' if judgement.satisfied else 'Not satisfied'}: robustness {judgement.robustness:.12g}")
    if judgement.duty:
        print(judgement.duty.describe(judgement.trace.place))
    unread = " The later rows are not judged; to cover them, put G in front." if last < samples - 1 else ""
    print(f"Judged steps {first:,} to {last:,} of {samples:,} samples, by the {judgement.rules} rules.{unread}")
    time = judgement.trace.time
    print(f"The rows are evenly spaced in {time!r}." if time else "No time column was checked; each row is one step.")
    digits = 7 if judgement.between_samples else 12  # a place between samples is found by a search
    values = ", ".join(f"{name} = {value:.{digits}g}" for name, value in judgement.values.items())
    cause = (
        ", which looks past the end of the trace" if judgement.decided_by_the_end else values and f", where {values}"
    )
    place = judgement.trace.place(reason.step)
    when = f"on the path from {place} to step {reason.step + 1}" if judgement.between_samples else f"at {place}"
    print(f"Decided by {reason.subformula} {when}{cause}.")
    rows = [
        [shorten(str(subformula), _LONGEST_SUBFORMULA), step, f"{robustness:.6g}", "yes" if satisfied else "no"]
        for subformula, step, robustness, satisfied in judgement.reasons
    ]
    output.print_table(["Subformula", "Step", "Robustness", "Holds"], rows)
