"""Compiled steps of a vehicle's arithmetic, forwards and backwards.

The tape's first rows are the state, and the next ones the action.
"""

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel, routine
from stl_gym.logic.backends.arithmetic_kernels import accumulate, compute, differentiate, fill

LANES = 128


@inline
def gather(rows: Pointer, source: Pointer, stride: int, width: int, lanes: int) -> None:
    """Turn ``width`` adjacent numbers of each lane, ``stride`` apart in ``source``, into rows."""
    for k in range(width):
        row, column = at(rows, k * lanes), at(source, k)
        for lane in range(lanes):
            row[lane] = column[lane * stride]


@inline
def scatter(target: Pointer, stride: int, values: Pointer, rows: Pointer, width: int, lanes: int) -> None:
    """The reverse of `gather`, for the listed rows of ``values``."""
    for k in range(width):
        row = at(values, rows[k] * lanes)
        for lane in range(lanes):
            target[lane * stride + k] = row[lane]


@routine
def run(code: np.ndarray, values: Pointer, lanes: int) -> None:
    for position in range(len(code)):
        compute(code[position], values, lanes)


@routine
def run_backwards(
    code: np.ndarray, outputs: np.ndarray, rows: int, values: Pointer, given: Pointer, lanes: int
) -> Pointer:
    """Recompute a step from its inputs, and return its gradients from those ``given`` for its outputs."""
    run(code, values, lanes)
    gradients = at(values, rows * lanes)
    fill(gradients, 0.0, rows * lanes)
    for k in range(len(outputs)):
        accumulate(at(gradients, outputs[k] * lanes), at(given, k * lanes), 1.0, lanes)
    for position in range(len(code) - 1, -1, -1):
        differentiate(code[position], values, gradients, lanes)
    return gradients


@inline
def _load_step(values: Pointer, states: np.ndarray, actions: np.ndarray, first: int, t: int, lanes: int) -> None:
    (_, horizon, controls), size = actions.shape, states.shape[2]
    gather(values, at(states, (first * (horizon + 1) + t) * size), (horizon + 1) * size, size, lanes)
    step_actions = at(actions, (first * horizon + t) * controls)
    gather(at(values, size * lanes), step_actions, horizon * controls, controls, lanes)


@kernel
def simulate(code: np.ndarray, outputs: np.ndarray, actions: np.ndarray, states: np.ndarray, work: np.ndarray) -> None:
    """Fill ``states[:, 1:]`` from ``states[:, 0]`` and the actions."""
    (count, samples, size), values = states.shape, at(work, 0)
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        for t in range(samples - 1):
            _load_step(values, states, actions, first, t, lanes)
            run(code, values, lanes)
            scatter(at(states, (first * samples + t + 1) * size), samples * size, values, at(outputs, 0), size, lanes)


@kernel
def pull_back(
    code: np.ndarray,
    outputs: np.ndarray,
    rows: int,
    actions: np.ndarray,
    states: np.ndarray,
    by_states: np.ndarray,
    by_actions: np.ndarray,
    work: np.ndarray,
) -> None:
    """Turn a gradient by the states into the gradient by the actions that made them."""
    (count, samples, size), values = states.shape, at(work, 0)
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        gradients, given = at(values, rows * lanes), at(values, 2 * rows * lanes)
        fill(gradients, 0.0, size * lanes)
        for t in range(samples - 2, -1, -1):
            gather(given, at(by_states, (first * samples + t + 1) * size), samples * size, size, lanes)
            accumulate(given, gradients, 1.0, size * lanes)
            _load_step(values, states, actions, first, t, lanes)
            run_backwards(code, outputs, rows, values, given, lanes)
            for lane in range(lanes):
                for k in range(actions.shape[2]):
                    by_actions[first + lane, t, k] = gradients[(size + k) * lanes + lane]
