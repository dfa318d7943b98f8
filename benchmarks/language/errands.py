"""Everyday wording on other maps: a house, a building, a town, a warehouse and a farm."""

from pathlib import Path

from stl_gym import StlGymError
from stl_gym.language.training.labelled import read_labelled
from stl_gym.language.translator import Translator
from stl_gym.logic.analysis.equivalence import equivalent

COMMANDS = Path(__file__).with_name("errands.csv")  # model-written, apart from the synthetic wording


def measure(translator: Translator) -> dict:
    """Translate each command of errands.csv. Returns the share with the intended meaning, and the failures."""
    rows, failures = read_labelled(COMMANDS), []
    for text, intended, _, names in rows:
        try:
            translation = translator.translate(text, names)
        except StlGymError as error:
            failures.append({"text": text, "sure": False, "why": str(error)})
            continue
        if not equivalent(translation.formula, intended):
            failures.append({"text": text, "sure": not translation.doubt, "why": str(translation.formula)})
    return {"commands": len(rows), "same_meaning": 1 - len(failures) / len(rows), "failures": failures}
