"""Seeds for code that draws on the global generators: Stable-Baselines3, and users' policies with dropout."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def seeded_globals(generator: np.random.Generator) -> Iterator[None]:
    """Seed NumPy and torch, and give the caller's state on the CPU back afterwards."""
    seed, numpy_state = int(generator.integers(2**31)), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
