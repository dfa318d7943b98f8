"""The encodings that are made from a suite by name, with no training. To add one, add a line to `ENCODERS`."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from stl_gym.embeddings.program.vectors import Tracker, program_vectors
from stl_gym.limits import require_memory
from stl_gym.world.suite import Suite
from stl_gym.world.world import World


class ProgressTracker(Protocol):
    """Rewrites the vectors of ``count`` episodes at every step, for an encoding that shows their progress."""

    def __init__(self, world: World, count: int) -> None:
        """Follow ``count`` episodes in this world."""

    def record(self, states: np.ndarray, first: int) -> None:
        """Take states ``(count, steps, states)``, from step ``first`` on. Step 0 begins new episodes."""

    def write(self, t: int, rows: np.ndarray) -> None:
        """Write the progress at step ``t`` into ``count`` float32 observations, each of which ends with its vector."""

    @staticmethod
    def fits_map(observations: np.ndarray, world: World) -> bool:
        """Whether observations ``(batch, width)`` could come from this world's map."""


class Encoder(NamedTuple):
    """How an encoding is made.

    Attributes:
        vectors: from a suite to an array ``(len(suite), size)``.
        takes_any_formula: whether a vector depends on its formula alone, and not on its position in the suite.
        tracker: None if a vector stays fixed during an episode.
    """

    vectors: Callable[[Suite], np.ndarray]
    takes_any_formula: bool = False
    tracker: type[ProgressTracker] | None = None


def _one_hot(suite: Suite) -> np.ndarray:
    require_memory("A one-hot encoding of this suite", 12 * len(suite) ** 2)
    return np.eye(len(suite), dtype=np.float32)


ENCODERS = {
    "one_hot": Encoder(_one_hot),
    "integer": Encoder(lambda suite: np.arange(1, len(suite) + 1)[:, None]),
    "random": Encoder(lambda suite: np.random.default_rng(0).standard_normal((len(suite), 20))),
    "none": Encoder(lambda suite: np.empty((len(suite), 0)), takes_any_formula=True),
    "program": Encoder(program_vectors, takes_any_formula=True, tracker=Tracker),
}


def takes_any_formula(name: object) -> bool:
    """Whether this names an encoder whose vectors depend on the formula alone."""
    return isinstance(name, str) and name in ENCODERS and ENCODERS[name].takes_any_formula
