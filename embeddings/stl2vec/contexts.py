"""Which specifications count as each other's context in the skip-gram."""

import math

import numpy as np


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def closest_groups(scores: np.ndarray, own_score: float, count: int, exclude: int | None = None) -> list[np.ndarray]:
    """For each of the ``count`` distinct scores closest to ``own_score``, the specifications tied on it."""
    others = np.arange(len(scores)) if exclude is None else np.delete(np.arange(len(scores)), exclude)
    values = np.unique(scores[others])
    closest = values[np.argsort(np.abs(values - own_score), kind="stable")[:count]]
    return [others[scores[others] == value] for value in closest]


def context_counts(groups: list[np.ndarray], size: int) -> np.ndarray:
    """How often each specification occurs in the paper's training examples: all combinations of the groups."""
    counts, combinations = np.zeros(size), math.prod(map(len, groups))
    for group in groups:
        counts[group] = combinations / len(group)
    return counts


def squared_gaps(scores: np.ndarray, context_scores: np.ndarray) -> np.ndarray:
    """The mean squared difference in robustness between columns of two ``(trajectories, specifications)``."""
    centre = context_scores.mean(axis=1, keepdims=True)  # subtracting it first spares the precision
    left, right = scores - centre, context_scores - centre
    gaps = (left**2).mean(axis=0)[:, None] + (right**2).mean(axis=0) - 2 * left.T @ right / len(left)
    return np.maximum(gaps, 0)
