"""The commands that generate a suite of formulas, embed it, and search its embedding."""

import inspect
from pathlib import Path
from typing import Annotated

from typer import Option

from stl_gym.cli import output
from stl_gym.cli.options import AsJson, Changes, FormulaText, RulesName, Seed, Specs, WorldName, parse_changes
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


def embed(
    specs: Specs = "paper369",
    world: WorldName = None,
    out: Annotated[Path, Option(metavar="F", help="The file to make.")] = Path("embedding.safetensors"),
    changes: Changes = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train STL2vec vectors for a suite.

    --set rule=paper takes the paper's context rule.
    """
    from stl_gym.embeddings.stl2vec import training

    require_new_file(out)
    settings = parse_changes(changes, inspect.signature(training.embed).parameters)
    with output.working() as progress:
        encoding = training.embed(specs or "", world, seed=seed, progress=progress, **settings)
    with creating(out) as partial:
        encoding.save(partial)
    seconds = sum(encoding.seconds.values())
    if as_json:
        return output.print_json(
            {"out": str(out), "specs": len(encoding.suite), "size": encoding.size, "seconds": seconds}
        )
    print(f"Trained {len(encoding.suite):,} vectors of {encoding.size} numbers in {seconds:.1f} s, into {out}")


def similar(
    formula: FormulaText,
    encoding: Annotated[str, Option(metavar="E", help="A saved embedding or a run folder.")] = "stl2vec",
    count: Annotated[int, Option(help="How many to list.")] = 5,
    as_json: AsJson = False,
) -> None:
    """List the specifications whose vectors are nearest to a formula's."""
    from stl_gym.embeddings.encoding import load_encoding

    nearest = load_encoding(encoding).similar(formula, count)
    if as_json:
        listed = [{"spec": str(spec), "similarity": similarity} for spec, similarity in nearest]
        return output.print_json({"formula": formula, "similar": listed})
    output.print_table(["Specification", "Cosine similarity"], nearest)
