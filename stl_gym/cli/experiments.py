"""The commands that train many runs: a sweep, and the paper's study."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from stl_gym.cli import output
from stl_gym.cli.options import AsJson, RulesName, Seed, Specs, WorldName, parse_changes
from stl_gym.errors import JobError

Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Join this Dask cluster, as in tcp://HOST:8786.")]


def sweep(
    out: Annotated[Path, Option(metavar="DIR", help="Runs that are finished here are skipped.")] = Path("runs/sweep"),
    specs: Specs = None,
    world: WorldName = None,
    algo: Annotated[list[str] | None, Option(metavar="A,B", help="As for train.  [default: bptt]")] = None,
    encoding: Annotated[list[str] | None, Option(metavar="E,F", help="As for train.")] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=V,W", help="Values of a setting; may be repeated.")
    ] = None,
    seeds: Annotated[int, Option(help="Training seeds for each variant.")] = 3,
    seed: Annotated[int, Option(help="The first of them.")] = 0,
    workers: Annotated[
        int | None, Option(metavar="N", help="Local processes; by default one a core. 0 trains in this one.")
    ] = None,
    scheduler: Scheduler = None,
    rules: RulesName = None,
    as_json: AsJson = False,
) -> int:
    """Train algorithms x encodings x settings x seeds. Exits with 3 if a run fails."""
    from stl_gym.workflows.sweep import sweeping
    from stl_gym.workflows.sweep.pool import describe_failures

    choices: dict[str, Any] = {"algos": _split(algo) or "bptt", "encodings": _split(encoding) or None}
    choices |= {"settings": _values(changes or ()), "seeds": seeds, "seed": seed, "rules": rules}
    with output.working() as progress:
        result = sweeping.sweep(out, specs, world, workers=workers, scheduler=scheduler, progress=progress, **choices)
    table, records = result.table(), result.records()
    error = result.failures and describe_failures(result.failures, len(records) + len(result.failures))
    if as_json:
        failed = {str(folder): reason for folder, reason in result.failures.items()}
        summary = {"out": str(out), "runs": records, "skipped": result.skipped, "failed": failed}
        output.print_json(summary | {"table": table._asdict()} | ({"error": error} if error else {}))
        return 3 if error else 0
    output.print_table(table.header, table.rows, table.title)
    if result.skipped:
        print(f"{result.skipped} of these runs had finished earlier.")
    if records:
        print(f"sweep.csv, sweep.png and the runs are in {out}")
    if error:
        raise JobError(error)
    return 0


def _split(lists: Iterable[str] | None) -> list[str]:
    return [item.strip() for each in lists or () for item in each.split(",")]


def _values(changes: Iterable[str]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for change in changes:
        start, equals, listed = change.partition("=")
        for text in _split([listed]):
            ((name, value),) = parse_changes([start + equals + text]).items()
            values.setdefault(name, []).append(value)
    return values


def reproduce(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default runs/reproduce, or runs/reproduce-quick.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Short runs on one seed, in a few minutes.")] = False,
    seeds: Annotated[int | None, Option(help="Training seeds for each method.  [default: 3]")] = None,
    epochs: Annotated[int | None, Option(help="Epochs of each run.  [default: 1100]")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Train in N processes at once, as sweep does. By default, in this one.")
    ] = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Repeat the STL2vec paper's study, as published and tuned. Run it again to continue after a stop."""
    from stl_gym.workflows.studies import reproduction

    out = out or Path("runs", "reproduce-quick" if quick else "reproduce")
    choices: dict[str, Any] = {"quick": quick, "seeds": seeds, "epochs": epochs, "seed": seed}
    with output.working() as progress:
        tables = reproduction.reproduce(out, workers=workers, scheduler=scheduler, progress=progress, **choices)
    if as_json:
        return output.print_json({"out": str(out), "tables": {name: table._asdict() for name, table in tables.items()}})
    for table in tables.values():
        output.print_table(table.header, table.rows, table.title)
    print(f"report.md and the figures are in {out}")
