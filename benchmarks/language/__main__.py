"""Make and measure the shipped translator: python -m benchmarks.language JOB --data commands.csv"""

import argparse
from pathlib import Path

from benchmarks.language import driving, errands, people
from benchmarks.language.recipe import Recipe
from stl_gym.cli import output
from stl_gym.language.training.labelled import read_labelled
from stl_gym.language.translator import Translator
from stl_gym.storage import to_json

JOBS = {
    "ship": lambda recipe, commands: {"history": recipe.shipped(commands).history},
    "cross-validate": people.cross_validate,
    "hold-out": people.hold_out,
    "errands": lambda recipe, _: errands.measure(Translator.load()),
    "drive": lambda recipe, _: driving.measure(Translator.load(), recipe.seed, recipe.progress),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=JOBS)
parser.add_argument("--data", type=Path, help="Lang2LTL's table of commands.")
parser.add_argument("--out", type=Path, default=Path("runs/language"), help="Finished stages found here are reused.")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()
if arguments.data is None and arguments.job not in ("errands", "drive"):
    parser.error(f"{arguments.job} needs --data")
with output.working() as progress:
    commands = read_labelled(arguments.data) if arguments.data else []
    result = JOBS[arguments.job](Recipe(arguments.out, arguments.seed, progress), commands)
print(to_json(result, indent=1))
