"""One step of many episodes, from actions to observations, in one compiled loop.

It is the compiled twin of `World.simulate` and `ObservationLayout.observe`. A test holds them equal at every step.
"""

import numpy as np

from stl_gym.compiled.jit import at, kernel
from stl_gym.logic.backends.arithmetic_kernels import copy
from stl_gym.world.motion_kernels import LANES, gather, run, scatter


@kernel
def advance(
    code: np.ndarray,
    outputs: np.ndarray,
    actions: np.ndarray,
    traces: np.ndarray,
    t: int,
    hold: bool,
    templates: np.ndarray,
    states: np.ndarray,
    observations: np.ndarray,
    work: np.ndarray,
) -> bool:
    """Run a tape from step ``t - 1`` (or at the start, from 0) to step ``t`` and its features.

    It fills that step of ``traces``, with ``hold`` all later ones too, and ``states``, and ``observations``,
    which start as ``templates``. These and ``actions`` may have a leading axis of episodes. False if an action is NaN.
    """
    samples, size, controls, width = traces.shape[-2], traces.shape[-1], actions.shape[-1], observations.shape[-1]
    count, stride, features, values = states.size // size, samples * size, len(outputs) - size, at(work, 0)
    given, is_valid = at(actions, 0), True
    for i in range(count * controls):
        is_valid &= given[i] == given[i]
    for first in range(0, count if is_valid else 0, LANES):
        lanes, trace, shown = min(LANES, count - first), at(traces, first * stride), at(observations, first * width)
        gather(values, at(trace, max(t - 1, 0) * size), stride, size, lanes)
        chosen = at(values, size * lanes)
        gather(chosen, at(given, first * controls), controls, controls, lanes)
        for i in range(controls * lanes):
            chosen[i] = min(max(chosen[i], -1.0), 1.0)
        run(code, values, lanes)
        scatter(at(trace, t * size), stride, values, at(outputs, 0), size, lanes)
        scatter(at(states, first * size), size, values, at(outputs, 0), size, lanes)
        copy(shown, at(templates, first * width), lanes * width)
        scatter(shown, width, values, at(outputs, size), features, lanes)
        for lane in range(lanes):
            shown[lane * width + features] = t / (samples - 1)
        for lane in range(lanes if hold else 0):
            now = at(trace, lane * stride + t * size)
            for k in range(size):
                value = now[k]
                for later in range(1, samples - t):
                    now[later * size + k] = value
    return is_valid
