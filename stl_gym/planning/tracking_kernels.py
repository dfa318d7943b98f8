"""Iterative LQR with bounds on the actions (Tassa, Mansard and Todorov, 2014).

A row of ``path`` is a step's state, then its action. It costs ``weights * (row - targets)²``, and
``max(0, b - a · row)²`` for each of its ``hinges``, which are ``a`` followed by ``b``.
"""

import numpy as np

from stl_gym.compiled.jit import Pointer, at, kernel, routine
from stl_gym.world.motion_kernels import run, run_backwards


@routine
def _excess(hinges: np.ndarray, path: np.ndarray, t: int, k: int) -> float:
    excess = hinges[t, k, path.shape[1]]
    for i in range(path.shape[1]):
        excess -= hinges[t, k, i] * path[t, i]
    return excess


@routine
def _roll_out(
    code: np.ndarray, outputs: np.ndarray, values: Pointer, path: np.ndarray, gains: np.ndarray, share: float,
    targets: np.ndarray, weights: np.ndarray, hinges: np.ndarray, trial: np.ndarray,
) -> float:  # fmt: skip
    """Fill ``trial`` under the feedback law, with this share of its step, and return its cost."""
    (samples, width), size, cost = path.shape, len(outputs), 0.0
    for t in range(samples):
        for i in range(size):
            trial[t, i] = values[outputs[i]] if t else path[0, i]
        for j in range(size, width):
            action = path[t, j] + share * gains[t, j - size, size]
            for i in range(size):
                action += gains[t, j - size, i] * (trial[t, i] - path[t, i])
            trial[t, j] = min(max(action, -1.0), 1.0)
        for i in range(width):
            values[i] = trial[t, i]
            cost += weights[t, i] * (trial[t, i] - targets[t, i]) ** 2
        for k in range(hinges.shape[1]):
            cost += max(_excess(hinges, trial, t, k), 0.0) ** 2
        run(code, values, 1)
    return cost


@routine
def _set_gains(
    model: np.ndarray, path: np.ndarray, t: int, damping: float, system: np.ndarray, gains: np.ndarray
) -> None:
    """Minimise a step's quadratic model over its action. An action that ends at a bound gets no feedback."""
    width, controls = path.shape[1], gains.shape[1]
    size = width - controls
    for j in range(controls):
        gains[t, j, size] = 0.0
    for _ in range(12):  # coordinate descent
        for j in range(controls):
            slope = model[size + j, width]
            for k in range(controls):
                slope += model[size + j, size + k] * gains[t, k, size] if k != j else 0.0
            step = -slope / (model[size + j, size + j] + damping)
            gains[t, j, size] = min(max(step, -1 - path[t, size + j]), 1 - path[t, size + j])
    for j in range(controls):
        is_free = abs(path[t, size + j] + gains[t, j, size]) < 1 - 1e-9
        for i in range(width):
            system[j, i] = model[size + j, i] if is_free else 0.0
        system[j, size + j] += damping if is_free else 1.0
    for j in range(controls):  # Gauss-Jordan elimination
        for k in range(controls):
            factor = system[k, size + j] / system[j, size + j] if k != j else 0.0
            for i in range(width):
                system[k, i] -= factor * system[j, i]
    for j in range(controls):
        for i in range(size):
            gains[t, j, i] = -system[j, i] / system[j, size + j]


@routine
def _sweep_back(
    code: np.ndarray, outputs: np.ndarray, rows: int, values: Pointer, path: np.ndarray, targets: np.ndarray,
    weights: np.ndarray, hinges: np.ndarray, damping: float, gains: np.ndarray, model: np.ndarray, ahead: np.ndarray,
    scratch: np.ndarray,
) -> None:  # fmt: skip
    """The Riccati recursion. ``model`` and ``ahead`` hold a Hessian, with the gradient in their last column."""
    (samples, width), size = path.shape, len(outputs)
    identity = at(values, 2 * rows * size)
    for i in range(size):
        for j in range(width + 1):
            ahead[i, j] = 0.0
        for j in range(size):
            identity[i * size + j] = 1.0 if i == j else 0.0
    for t in range(samples - 1, -1, -1):
        for i in range(width):
            for lane in range(size):
                values[i * size + lane] = path[t, i]
        slopes = run_backwards(code, outputs, rows, values, identity, size)  # of state k by input i, at i * size + k
        for i in range(width):
            gradient = weights[t, i] * (path[t, i] - targets[t, i])
            for k in range(size):
                gradient += slopes[i * size + k] * ahead[k, width]
                scratch[0, k] = 0.0
                for j in range(size):
                    scratch[0, k] += slopes[i * size + j] * ahead[j, k]
            for j in range(width):
                model[i, j] = weights[t, i] if i == j else 0.0
                for k in range(size):
                    model[i, j] += scratch[0, k] * slopes[j * size + k]
            model[i, width] = gradient
        for k in range(hinges.shape[1]):
            excess = _excess(hinges, path, t, k)
            for i in range(width if excess > 0 else 0):
                model[i, width] -= excess * hinges[t, k, i]
                for j in range(width):
                    model[i, j] += hinges[t, k, i] * hinges[t, k, j]
        _set_gains(model, path, t, damping, scratch, gains)
        # Put the feedback law into the model: first into its columns, then into its rows.
        for i in range(width):
            for k in range(width - size):
                model[i, width] += model[i, size + k] * gains[t, k, size]
                for j in range(size):
                    model[i, j] += model[i, size + k] * gains[t, k, j]
        for i in range(size):
            for j in range(width + 1):
                ahead[i, j] = model[i, j]
                for k in range(width - size):
                    ahead[i, j] += gains[t, k, i] * model[size + k, j]
        for i in range(size):
            for j in range(i):
                ahead[i, j] = ahead[j, i] = 0.5 * (ahead[i, j] + ahead[j, i])


@kernel
def improve(
    code: np.ndarray, outputs: np.ndarray, rows: int, path: np.ndarray, targets: np.ndarray, weights: np.ndarray,
    hinges: np.ndarray, iterations: int, gains: np.ndarray, trial: np.ndarray, model: np.ndarray, ahead: np.ndarray,
    scratch: np.ndarray, work: np.ndarray,
) -> float:  # fmt: skip
    """Improve ``path`` in place from its first state, and return its cost. At first, ``gains`` steer along it."""
    values, damping, cost, share = at(work, 0), 1e-6, np.inf, 0.0
    for _ in range(iterations + 1):
        new_cost = _roll_out(code, outputs, values, path, gains, share, targets, weights, hinges, trial)
        while not new_cost < cost and share > 0.01:
            share /= 3
            new_cost = _roll_out(code, outputs, values, path, gains, share, targets, weights, hinges, trial)
        if new_cost < cost:
            for t in range(len(path)):
                for i in range(path.shape[1]):
                    path[t, i] = trial[t, i]
            has_settled, cost = new_cost > (1 - 1e-3) * cost and share > 0.3, new_cost
            if has_settled:
                break
            damping = damping / 5 if share == 1 else 4 * damping
        elif damping > 1e3:
            break
        else:
            damping = max(30 * damping, 1e-2)
        _sweep_back(code, outputs, rows, values, path, targets, weights, hinges, damping, gains, model, ahead, scratch)
        share = 1.0
    return cost
