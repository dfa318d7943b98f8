"""The ways of telling the controller its specification, and the two recipes for training them."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stl_gym.world.suite import Suite

TUNED_SETTINGS = Path(__file__).with_name("tuned.json")  # written by benchmarks/tune.py


class Method(NamedTuple):
    """An encoding, with the settings of `train` that go with it."""

    label: str
    encoding: str
    settings: dict[str, Any]


METHODS = {
    "stl2vec": Method("STL2vec", "stl2vec", {}),
    "integer": Method("A1 integer", "integer", {}),
    "one_hot": Method("A2 one-hot", "one_hot", {}),
    "separate": Method("A3 one each", "one_hot", {"separate": True}),
    "random": Method("20 random numbers", "random", {}),
    "learned": Method("20 learned numbers", "learned", {}),
    "none": Method("No encoding", "none", {}),
    "memoryless": Method("STL2vec, no memory", "stl2vec", {"memory": False, "hidden": 96, "learning_rate": 0.02}),
}
PAPER_METHODS = ("stl2vec", "integer", "one_hot", "separate")
RECIPES = {"published": PAPER_METHODS, "tuned": (*PAPER_METHODS, "random", "learned")}

PAPER_EMBEDDING = {
    "rule": "paper",
    "solver": "ipopt",
    "size": 20,
    "closest": 2,
    "trajectories": 1,
    "epochs": 100,
    "batch": 32,
    "whitening": 0.0,
}
# The paper states neither β nor the learning rate. Those come from the tuning, like the other recipe's.
_PAPER_TRAINING = {
    "starts": 3,
    "shared_starts": True,
    "scale_inputs": False,
    "optimizer": "adam",
    "momentum": 0.9,
    "second_momentum": 0.999,
    "warmup": 0.0,
    "decay": False,
    "retreat": False,
    "emphasis": 1.0,
    "learning_rate": 0.003,
    "beta_start": 10.0,
    "validation_starts": 30,
}
_PAPER_BATCH, _EPOCHS_BETWEEN_EVALUATIONS = 8, 10
# Stepping hundreds of networks is what costs, so A3 spends its rollouts on fewer, larger updates, but not too few.
_MOST_SEPARATE_STARTS, _FEWEST_SEPARATE_UPDATES = 4, 200


@cache
def tuned_settings() -> dict[str, dict[str, dict[str, Any]]]:
    """The settings that tuning chose, by recipe and then by method."""
    return json.loads(TUNED_SETTINGS.read_text())


def training_arguments(
    recipe: str, method: str, suite: Suite, epochs: int, tuning: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Keywords for `train`. An epoch uses every specification once: from 3 starts as published, else from 1."""
    _, encoding, settings = METHODS[method]
    settings = settings | (tuned_settings()[recipe][method] if tuning is None else tuning)
    if recipe == "tuned":
        schedule = {"updates": epochs, "starts": 1, "validations": 25}
        if method == "separate":
            starts = min(max(epochs // _FEWEST_SEPARATE_UPDATES, 1), _MOST_SEPARATE_STARTS)
            schedule |= {"updates": epochs // starts, "starts": starts}
        return {"specs": suite, "encoding": encoding, **schedule, **settings}
    batch = len(suite) if method == "separate" else _PAPER_BATCH
    schedule = {"batch": batch, "updates": epochs * (len(suite) // batch)}
    settings = _PAPER_TRAINING | schedule | {"validations": max(epochs // _EPOCHS_BETWEEN_EVALUATIONS, 1)} | settings
    return {
        # The paper's controller sees the heading itself, not its sine and cosine.
        "specs": Suite.load(suite, replace(suite.world, dynamics=replace(suite.world.dynamics, angles=()))),
        "encoding": encoding,
        "embedding": PAPER_EMBEDDING if encoding == "stl2vec" else None,
        "beta_end": settings["beta_start"],
        **settings,
    }
