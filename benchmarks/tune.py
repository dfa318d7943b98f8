"""Tune every method of the study with the same search and the same number of trials.

    python -m benchmarks.tune tuned published

The search starts from the recipe's settings. For each setting in turn it tries a lower and a higher value, and
keeps the best. It sees validation starts only, under a seed that no reported run uses.
"""

import json
import sys

import stl_gym
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.workflows.studies.methods import METHODS, RECIPES, TUNED_SETTINGS, training_arguments

SEED = 1000
# The settings to vary, each with the factor to vary it by.
SEARCH = {
    "tuned": [
        ("learning_rate", 2),
        ("vector_scale", 2.5),
        ("position_scale", 2),
        ("beta_start", 2),
        ("emphasis", 10),
        ("learning_rate", 1.5),
    ],
    "published": [("learning_rate", 3), ("beta_start", 3), ("learning_rate", 1.7)],
}
EPOCHS = {"tuned": 300, "published": 150}
SUITES = {"tuned": "paper369", "published": "paper194"}


def tune(recipe, method):
    suite, epochs = stl_gym.Suite.load(SUITES[recipe]), EPOCHS[recipe]
    if method == "separate":  # its controllers are independent, so a sample of them can train at full length
        suite, epochs = suite.subset(range(len(suite) - 1, 0, -len(suite) // 12)), 1000
    start = {**vars(BpttSettings()), **training_arguments(recipe, method, suite, epochs, {})}
    encoding = start["encoding"]
    if encoding == "stl2vec":
        encoding = stl_gym.embed(start["specs"], seed=SEED, **start.get("embedding", {}))

    def score(tuning):
        arguments = training_arguments(recipe, method, suite, epochs, tuning)
        arguments |= {"encoding": encoding, "embedding": None, "validations": 4, "validation_starts": 4}
        value = max(row["mean_robustness"] for row in stl_gym.train(seed=SEED, **arguments).log)
        print(f"{recipe} {method} {tuning}: {value:.4f}", flush=True)
        return value

    best = {}
    best_score = score(best)
    for name, factor in SEARCH[recipe]:
        centre = best.get(name, start[name])
        for value in (centre / factor, centre * factor):
            trial = {**best, name: float(f"{value:.2g}")}
            if (trial_score := score(trial)) > best_score:
                best, best_score = trial, trial_score
    return best


if __name__ == "__main__":
    for recipe in sys.argv[1:] or RECIPES:
        for method in METHODS if recipe == "tuned" else RECIPES[recipe]:
            found = tune(recipe, method)
            stored = json.loads(TUNED_SETTINGS.read_text())
            stored.setdefault(recipe, {})[method] = found
            TUNED_SETTINGS.write_text(json.dumps(stored, indent=1) + "\n")
