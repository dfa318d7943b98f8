"""The variants of a sweep: algorithms × encodings × settings."""

import dataclasses
import hashlib
import math
import os
import re
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from stl_gym.agents.algorithms import default_settings, trainer_class
from stl_gym.embeddings.stl2vec.training import Stl2vecSettings
from stl_gym.errors import StlGymError, require_known
from stl_gym.workflows.training.recipe import EMBEDDING, split_settings

MOST_RUNS = 10_000
_LONGEST_NAME = 100


class Variant(NamedTuple):
    """One point of the grid, which is trained once for each seed."""

    algo: str
    encoding: str
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        """A folder's name. It states every choice, so that a run is found again by any sweep that includes it."""
        whole = "-".join([self.algo, self.encoding, *(f"{key}={self.settings[key]}" for key in sorted(self.settings))])
        safe = re.sub(r"[^\w=.+-]+", "_", whole, flags=re.ASCII)[:_LONGEST_NAME]
        return safe if safe == whole else f"{safe}-{hashlib.sha256(ascii(whole).encode()).hexdigest()[:8]}"

    @property
    def arguments(self) -> dict[str, Any]:
        """Keywords for `train`."""
        return {"algo": self.algo, "encoding": self.encoding, **split_settings(self.settings)}


def variants(algos: Any, encodings: Any, settings: Mapping[str, Any]) -> list[Variant]:
    """Every combination. A setting applies wherever it exists, and must exist somewhere."""
    algos, encodings = choices("algos", algos), choices("encodings", encodings)
    values = {name: choices(name, given) for name, given in settings.items()}
    if math.prod(map(len, [algos, encodings, *values.values()])) > MOST_RUNS:
        raise StlGymError(f"That is more than {MOST_RUNS:,} runs. Split the sweep.")
    found, known = {}, set()
    for algo, given in product(algos, encodings):
        if not isinstance(given, str | os.PathLike | None):
            raise StlGymError(f"A sweep takes encodings by name or as saved files, not {type(given).__name__}.")
        encoding = trainer_class(algo).default_encoding if given is None else str(given)
        own = _setting_names(algo, encoding)
        known |= own
        applied = {name: each for name, each in values.items() if name in own}
        for combination in product(*applied.values()):
            variant = Variant(algo, encoding, dict(zip(applied, combination, strict=True)))
            found[variant.name] = variant
    for name in values:
        require_known("setting", name, sorted(known))
    return list(found.values())


def choices(what: str, given: Any) -> list[Any]:
    """One value or several, as a list of plain values that is not empty."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not listed:
        raise StlGymError(f"There is no value for {what}.")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def _setting_names(algo: str, encoding: str) -> set[str]:
    names = {field.name for field in dataclasses.fields(default_settings(algo))}
    of_stl2vec = {EMBEDDING + field.name for field in dataclasses.fields(Stl2vecSettings)}
    return names | of_stl2vec if encoding == "stl2vec" else names
