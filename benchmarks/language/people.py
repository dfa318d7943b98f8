"""Accuracy on Lang2LTL's commands, which people wrote, beside a nearest-sentence baseline."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from benchmarks.language import withheld
from benchmarks.language.recipe import Recipe
from stl_gym.language.model.network import Network
from stl_gym.language.text.grounding import Places
from stl_gym.language.training.curriculum import unpunctuated
from stl_gym.language.training.labelled import Labelled
from stl_gym.language.translator import Translation, Translator
from stl_gym.logic.analysis.equivalence import equivalent
from stl_gym.seeds import stream

NAMES = Places("abcdh")
FOLDS = 5  # the first is for development: its commands were read, and settings were chosen on it


def _source(command: Labelled) -> str:
    return NAMES.lift(command.text).text


def nearest_sentence(training: Sequence[Labelled], tested: Sequence[Labelled]) -> list[bool]:
    """Whether the most similar training sentence, by TF-IDF over words and word pairs, has the right formula."""
    bags = [Counter([*each.text.split(), *pairwise(each.text.split())]) for each in [*training, *tested]]
    spread = Counter(term for bag in bags[: len(training)] for term in bag)
    weights = [math.log(1 + len(training) / count) for count in spread.values()]
    vectors = np.array([[bag.get(term, 0) for term in spread] for bag in bags]) * weights
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors[len(training) :] @ vectors[: len(training)].T).argmax(axis=1)
    return [equivalent(training[index].formula, each.formula) for index, each in zip(nearest, tested, strict=True)]


def _outcomes(network: Network, training: Sequence[Labelled], tested: Sequence[Labelled]) -> list[dict]:
    results = Translator(network).translate_all([each.text for each in tested], NAMES.names)
    return [
        {
            "command": command,
            "same_meaning": isinstance(result, Translation) and equivalent(result.formula, command.formula),
            "sure": isinstance(result, Translation) and not result.doubt,
            "nearest_sentence": baseline,
        }
        for command, result, baseline in zip(tested, results, nearest_sentence(training, tested), strict=True)
    ]


def _summary(outcomes: Sequence[dict]) -> dict:
    means = {key: np.mean([each[key] for each in outcomes]) for key in ("same_meaning", "nearest_sentence", "sure")}
    wrong = np.mean([each["sure"] and not each["same_meaning"] for each in outcomes])
    kinds = sorted({each["command"].kind for each in outcomes})
    by_type = {kind: [each["same_meaning"] for each in outcomes if each["command"].kind == kind] for kind in kinds}
    counts = {kind: f"{sum(right)} of {len(right)}" for kind, right in by_type.items()}
    return {"commands": len(outcomes), **means, "sure_and_wrong": wrong, "by_type": counts}


def cross_validate(recipe: Recipe, commands: Sequence[Labelled]) -> dict:
    """Five-fold accuracy on ``commands``. Those that are equal once lifted go into one fold."""
    sources = sorted(set(map(_source, commands)))
    fold_of = dict(zip(sources, stream(recipe.seed, "language", 3, 0).permutation(len(sources)) % FOLDS, strict=True))
    outcomes = []
    for fold in range(FOLDS):
        training = [each for each in commands if fold_of[_source(each)] != fold]
        tested = [each for each in commands if fold_of[_source(each)] == fold]
        outcomes += _outcomes(recipe.fold(fold, training), training, tested)
    # Nobody can keep "go to A" out of synthetic data, so such commands are left out of the score instead.
    synthetic = set(map(unpunctuated, recipe.synthetic_sources()))
    unseen = [each for each in outcomes if _source(each["command"]) not in synthetic]
    unread = [each for each in unseen if fold_of[_source(each["command"])]]
    return {"all": _summary(outcomes), "unseen": _summary(unseen), "unseen_and_unread": _summary(unread)}


def hold_out(recipe: Recipe, commands: Sequence[Labelled]) -> dict:
    """Accuracy on the withheld formulas and pattern types, after training on the other ``commands``."""
    groups = {
        "formulas": [each for each in commands if withheld.shape(each.formula) in withheld.shapes()],
        "types": [each for each in commands if each.kind in withheld.TYPES],
    }
    training = [each for each in commands if not any(each in group for group in groups.values())]
    network = recipe.held_out(training)
    return {name: _summary(_outcomes(network, training, tested)) for name, tested in groups.items()}
