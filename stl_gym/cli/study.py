"""The command that repeats the paper's study."""

from pathlib import Path
from typing import Annotated

from typer import Option

from stl_gym.cli.options import AsJson, Seed
from stl_gym.cli.sweeping import Scheduler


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
    from stl_gym.cli import output
    from stl_gym.workflows.studies import reproduction

    out = out or Path("runs", "reproduce-quick" if quick else "reproduce")
    with output.working() as progress:
        tables = reproduction.reproduce(
            out,
            quick=quick,
            seeds=seeds,
            epochs=epochs,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        return output.print_json({"out": str(out), "tables": {name: table._asdict() for name, table in tables.items()}})
    for table in tables.values():
        output.print_table(table.header, table.rows, table.title)
    print(f"report.md and the figures are in {out}")
