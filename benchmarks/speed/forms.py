"""stl-gym's two forms of robustness, as calls that take and give what those of `peers` do."""

import numpy as np
import torch

from benchmarks.speed.checks import require_same
from benchmarks.speed.timing import race

BETA = 10.0


def own(engine, states, beta=BETA):
    """Robustness and gradient, for states of shape ``(formulas, trajectories, samples, signals)``."""
    index, tensor = np.arange(len(states))[:, None], torch.tensor(states, requires_grad=True)

    def with_torch():
        scores = engine.robustness(tensor, index, beta)
        return scores.detach(), torch.autograd.grad(scores.sum(), tensor)[0]

    return {"NumPy": lambda: engine.gradient(states, index, beta), "torch": with_torch}


def every(engine, states):
    """Exact robustness of ``(trajectories, samples, signals)`` on every formula."""
    tensor = torch.tensor(states)
    return {"NumPy": lambda: engine.robustness(states), "torch": lambda: engine.robustness(tensor)}


def checked_race(work, calls, quick):
    """Warm each call by comparing its answer with the NumPy form's, then time them all."""
    expected = calls["NumPy"]()
    for name, call in calls.items():
        require_same(f"{work}, {name}", call(), expected)
    return race(calls, quick)
