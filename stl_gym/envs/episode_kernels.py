"""One step of many episodes, from actions to observations, in one compiled loop."""

import numpy as np

from stl_gym.compiled.jit import at, kernel
from stl_gym.logic.arithmetic_kernels import copy
from stl_gym.world.motion_kernels import LANES, gather, run, scatter


@kernel
def advance(
    code: np.ndarray,
    outputs: np.ndarray,
    actions: np.ndarray,
    previous: np.ndarray,
    states: np.ndarray,
    clock: float,
    vectors: np.ndarray,
    index: np.ndarray,
    observations: np.ndarray,
    work: np.ndarray,
) -> bool:
    """Run a tape from the ``previous`` states and the actions to the new ``states`` and their features.

    The arrays of episodes are contiguous, with or without a leading axis. False if an action is NaN.
    """
    count, size, width, values = len(index), states.shape[-1], observations.shape[-1], at(work, 0)
    controls, features = actions.shape[-1], len(outputs) - size
    for first in range(0, count, LANES):
        lanes, sound = min(LANES, count - first), True
        gather(values, at(previous, first * size), size, size, lanes)
        chosen = at(values, size * lanes)
        gather(chosen, at(actions, first * controls), controls, controls, lanes)
        for i in range(controls * lanes):
            sound &= chosen[i] == chosen[i]
            chosen[i] = min(max(chosen[i], -1.0), 1.0)
        if not sound:
            return False
        run(code, values, lanes)
        scatter(at(states, first * size), size, values, at(outputs, 0), size, lanes)
        for lane in range(lanes):
            shown = at(observations, (first + lane) * width + features)
            shown[0] = clock
            copy(at(shown, 1), at(vectors, index[first + lane] * vectors.shape[1]), vectors.shape[1])
        scatter(at(observations, first * width), width, values, at(outputs, size), features, lanes)
    return True
