"""The command that judges recorded traces."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stl_gym.cli import options
from stl_gym.errors import StlGymError
from stl_gym.files import require_writable, write_file

if TYPE_CHECKING:
    from stl_gym.workflows.checking import Judgement, Report

_LONGEST_SUBFORMULA = 100  # characters


def check(
    formula: Annotated[
        str, Argument(metavar="FORMULA", help='Such as "G (obstacle -> F[0,500ms] brake)", or a file of requirements.')
    ],
    traces: Annotated[
        list[str], Argument(metavar="TRACE...", help="CSV or other text, Excel or Parquet; - for standard input.")
    ],
    world: options.WorldName = None,
    plot: Annotated[
        Path | None, Option(metavar="F", help="Draw the signals and each subformula over time: PNG, PDF or SVG.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="F", help="Save a JUnit XML report.")] = None,
    intervals: Annotated[
        str | None, Option(metavar="rows|time", help="What a bound with no unit counts, where that is in doubt.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help='The time column, or "" for none. By default found by its name.')
    ] = None,
    time_unit: Annotated[
        str | None, Option(metavar="U", help="Of the time column: s, ms, us, ns, min, h or d.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help='"." or ",", where the file leaves it in doubt.')
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="A,B,...", help="The columns' names, for a file with no header.")
    ] = None,
    hold: Annotated[bool, Option("--hold", help="Fill each empty cell with the last value above it.")] = False,
    rules: options.RulesName = None,
    as_json: options.AsJson = False,
) -> int:
    """Judge recorded traces, and say why. Exits with 1 if a formula is not satisfied, and 2 if one cannot be judged."""
    from stl_gym.cli import output
    from stl_gym.workflows import checking
    from stl_gym.workflows.checking.report import Result
    from stl_gym.workflows.checking.requirements import load_requirements

    require_writable(plot)
    require_writable(junit)
    settings: dict[str, Any] = {"rules": rules, "intervals": intervals, "time": time, "time_unit": time_unit}
    settings |= {"decimal": decimal, "columns": columns, "hold": hold}
    requirements = load_requirements(formula)
    outcome: Judgement | Report
    if len(requirements) == len(traces) == 1:
        try:
            outcome = checking.check(requirements[0], traces[0], world, **settings)
        except StlGymError as error:
            _save_junit(checking.Report([Result(requirements[0], traces[0], str(error))]), junit)
            raise
        _save_junit(checking.Report([Result.of(outcome, traces[0])] if junit else []), junit)
    else:
        outcome = checking.check_all(requirements, traces, world, **settings)
        _save_junit(outcome, junit)
    if plot:
        from stl_gym.rendering.figures import save_figure

        save_figure(outcome.plot(), plot)
    if as_json:
        output.print_json(outcome.summary())
    elif isinstance(outcome, checking.Report):
        _print_report(outcome)
    else:
        _print_judgement(outcome)
    return 2 if isinstance(outcome, checking.Report) and outcome.errors else int(not outcome)


def _save_junit(report: "Report", path: Path | None) -> None:
    if path:
        write_file(path, report.junit())


def _print_judgement(judgement: "Judgement") -> None:
    from stl_gym.cli import output
    from stl_gym.rendering.text import shorten
    from stl_gym.workflows.checking import wording

    (first, last), samples = judgement.steps, len(judgement.trace.states)
    print(f"{judgement.name}: " * bool(judgement.name) + wording.verdict_text(judgement))
    unread = " The later rows are not judged; to cover them, put G in front." if last < samples - 1 else ""
    unread += " The windows pass the end, but nothing that follows can change the verdict." * judgement.is_short
    print(f"Judged steps {first:,} to {last:,} of {samples:,} samples, by the {judgement.rules} rules.{unread}")
    print(wording.time_text(judgement), *judgement.notes, wording.cause_text(judgement), sep="\n")
    if not judgement:
        print(wording.violations_text(judgement, wording.MOST_PRINTED))
    rows = [
        [shorten(str(subformula), _LONGEST_SUBFORMULA), step, f"{robustness:.6g}", "yes" if satisfied else "no"]
        for subformula, step, robustness, satisfied in judgement.reasons
    ]
    output.print_table(["Subformula", "Step", "Robustness", "Holds"], rows)


def _print_report(report: "Report") -> None:
    from stl_gym.cli import output
    from stl_gym.rendering.text import shorten

    rows = []
    for result in report.results:
        more = len(result.data.get("violations", ())) - len(result.first_violations)
        verdict = "error" if result.error else "satisfied" if result else "VIOLATED"
        bound = (">= " if result else "<= ") * result.data.get("short_trace", False)
        robustness = "" if result.robustness is None else f"{bound}{result.robustness:.6g}"
        where = "\n".join(result.first_violations) + f"\nand {more:,} more, which --json lists" * (more > 0)
        rows.append([result.trace, shorten(result.requirement.label, _LONGEST_SUBFORMULA), verdict, robustness, where])
    output.print_table(["Trace", "Requirement", "Verdict", "Robustness", "Violated"], rows)
    for trace, results in report.by_trace().items():
        notes = [note for result in results for note in (result.time, *result.data.get("notes", ())) if note]
        errors = {result.error: [x.requirement.label for x in results if x.error == result.error] for result in results}
        for error, labels in ((error, labels) for error, labels in errors.items() if error):
            which = "" if len(labels) == len(results) else f" in {', '.join(labels)}"
            notes.append(f"Error{which}: {error.removeprefix(f'{trace}: ')}")
        print(*(f"{trace}: {note}" for note in dict.fromkeys(notes)), sep="\n")
    satisfied, unjudged = sum(map(bool, report.results)), len(report.errors)
    print(f"{satisfied} satisfied, {len(rows) - satisfied - unjudged} violated, {unjudged} not judged.")
