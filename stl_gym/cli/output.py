"""Progress on standard error, and results on standard output. Rich is imported on use, to keep --help quick."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

from stl_gym.progress import Progress


@contextmanager
def working() -> Iterator[Progress]:
    """Show a bar for each stage. Whatever a user's own code prints meanwhile goes to standard error too."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bars

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console, tasks = Console(stderr=True), dict[str, Any]()
    bars = Bars(*columns, console=console, refresh_per_second=4, transient=True, disable=not console.is_terminal)

    def report(stage: str, done: int, total: int) -> None:
        if not tasks:
            shown.enter_context(bars)  # only now, so that a question can be asked before
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
            if bars.disable:
                print(f"{stage}...", file=sys.stderr, flush=True)
        bars.update(tasks[stage], completed=done, total=total)

    with redirect_stdout(sys.stderr), ExitStack() as shown:
        yield report


def print_json(data: Mapping[str, Any]) -> None:
    """Print ``data`` as one line of strict JSON."""
    from stl_gym.storage import to_json

    print(to_json(data))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Print ``rows`` under ``header``. Floats get four decimals, and text is never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, title=title and Text(title, "bold"), title_justify="left", pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{cell:.4f}" if isinstance(cell, float) else str(cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def percent(share: float) -> str:
    """A ``share`` from 0 to 1 as a percentage, never rounded up to 100% or down to 0%."""
    return f"{min(max(share, 0.0001), 0.9999):.2%}" if 0 < share < 1 else f"{share:.0%}"


def print_evaluations(summaries: Sequence[Mapping[str, Any]]) -> None:
    """Print the tables for ``summaries``, one from each agent's evaluation on the same suite."""
    first, rows = summaries[0], []
    for summary in summaries:
        low, high = summary["intervals"]["mean_robustness"]
        scores = summary["mean_robustness"], f"{low:.4f} to {high:.4f}", percent(summary["satisfied"])
        rows.append([summary["agent"], *scores, summary["worst_spec"]["mean_robustness"]])
    task = first["fingerprint"].split("-")[0]
    title = f"{first['suite']}: {first['episodes']:,} episodes, {first['rules']} rules, task {task}"
    print_table(["Agent", "Mean robustness", "95% interval", "Satisfied", "Worst spec"], rows, title)

    def cell(scores: Mapping[str, float]) -> str:
        return f"{scores['mean_robustness']:.4f} ({percent(scores['satisfied'])})"

    families = [
        [family, scores["specs"], *(cell(summary["by_family"][family]) for summary in summaries)]
        for family, scores in first["by_family"].items()
    ]
    print_table(["Family", "Specs", *(summary["agent"] for summary in summaries)], families[:30])
    if len(summaries) == 1:
        worst = [[spec["spec"], cell(spec)] for spec in first["worst_specs"]]
        print_table(["Worst specifications", "Mean (satisfied)"], worst)
