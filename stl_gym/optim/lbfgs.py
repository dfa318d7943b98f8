"""L-BFGS (Liu and Nocedal, 1989) for many independent problems at once.

Adam crawls where early actions move late states a long way, as they do for a vehicle with inertia.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # from actions to values and their gradients

_PAIRS = 8
_LONGEST_STEP = 0.6


def maximise(objective: Objective, actions: np.ndarray, iterations: int) -> np.ndarray:
    """Maximise each row's objective over actions in [-1, 1], which are the sines of free angles.

    There is no line search to wait for: a row whose step fails stays, and tries a shorter one next time.
    """

    def measure(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = objective(np.sin(angles).reshape(actions.shape))
        return values, gradients.reshape(angles.shape) * np.cos(angles)

    angles = np.arcsin(0.995 * actions).reshape(len(actions), -1)  # at a bound, the sine would have no gradient
    values, gradients = measure(angles)
    history: deque[tuple[np.ndarray, ...]] = deque(maxlen=_PAIRS)
    scale, share = 0.1 / (np.sqrt(_dot(gradients, gradients)) + 1e-12), np.ones((len(angles), 1))
    for _ in range(iterations):
        step = _direction(gradients, scale, history)
        step *= share * np.minimum(1, _LONGEST_STEP / (abs(step).max(axis=1, keepdims=True) + 1e-12))
        new_values, new_gradients = measure(angles + step)
        change = gradients - new_gradients
        curvature, size = _dot(step, change), _dot(change, change)
        sound = curvature > 1e-6 * np.sqrt(size * _dot(step, step)) + 1e-30
        history.append((step, change, sound / np.where(sound, curvature, 1)))
        scale = np.where(sound, curvature / (size + 1e-300), scale)
        better = (new_values >= values)[:, None]
        angles, gradients = np.where(better, angles + step, angles), np.where(better, new_gradients, gradients)
        values, share = np.fmax(new_values, values), np.where(better, np.where(sound, 1, 2 * share), share / 2)
    return np.sin(angles).reshape(actions.shape)


def _direction(gradients: np.ndarray, scale: np.ndarray, history: deque[tuple[np.ndarray, ...]]) -> np.ndarray:
    direction, weights = gradients.copy(), []
    for step, change, inverse in reversed(history):
        weights.append(inverse * _dot(step, direction))
        direction -= weights[-1] * change
    direction *= scale
    for (step, change, inverse), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - inverse * _dot(change, direction)) * step
    return direction


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)[:, None]
