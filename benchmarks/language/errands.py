"""Everyday wording on other maps: a house, a building, a town, a warehouse and a farm."""

import csv
from pathlib import Path

from stl_gym import StlGymError, parse
from stl_gym.language.translator import Translator
from stl_gym.logic.equivalence import equivalent

COMMANDS = Path(__file__).with_name("errands.csv")  # model-written, apart from the synthetic wording


def measure(translator: Translator) -> dict:
    rows, failures = list(csv.DictReader(COMMANDS.read_text("utf-8").splitlines())), []
    for row in rows:
        try:
            translation = translator.translate(row["text"], row["names"].split())
        except StlGymError as error:
            failures.append({"text": row["text"], "sure": False, "why": str(error)})
            continue
        if not equivalent(translation.formula, parse(row["formula"])):
            failures.append({"text": row["text"], "sure": not translation.doubt, "why": str(translation.formula)})
    return {"commands": len(rows), "same_meaning": 1 - len(failures) / len(rows), "failures": failures}
