"""Independent random streams from one seed, so that no start used for learning is ever used for scoring."""

import numpy as np

from stl_gym.errors import require_whole

# A stream's position here decides its numbers, and so the benchmark's starts. Only append.
_PURPOSES = (
    *("planning", "embedding", "weights", "training", "validation", "evaluation", "bootstrap", "acting", "study"),
    *("tasks", "noise", "language"),
)


def stream(seed: int, purpose: str, *keys: int) -> np.random.Generator:
    """The generator of ``seed`` for one of the listed purposes. Other ``keys`` give independent substreams."""
    require_whole("The seed", seed, least=0)
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=(_PURPOSES.index(purpose), *keys)))
