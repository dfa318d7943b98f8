"""Improve given actions by a short local search."""

import numpy as np

from stl_gym.optim.adam import Adam
from stl_gym.optim.lbfgs import climb
from stl_gym.planning.problems import Problems
from stl_gym.world.suite import Suite


def refine(
    problems: Problems,
    actions: np.ndarray,
    iterations: int = 60,
    betas: tuple[float, float] = (5.0, 100.0),
    thrift: float = 0.0,
    fixed_steps: np.ndarray | int = 0,
) -> np.ndarray:
    """Gradient ascent on smooth robustness, which leaves each problem's first ``fixed_steps`` actions alone.

    ``thrift`` charges for steering, and for distance, the more the later. Of the many equally good plans,
    that prefers the one that goes early and then rests.
    """
    suite, world, adam = problems.suite, problems.suite.world, Adam(actions, momentum=0.7, memory=0.95)
    steps = np.arange(world.horizon)[:, None]
    free, lateness = steps >= np.reshape(fixed_steps, (-1, 1, 1)), 0.4 + 1.3 * steps / world.horizon
    steering = 0.6 * thrift * suite.margin_scale * (abs(world.vehicle.rest_action) < 1)
    for iteration, beta in enumerate((np.geomspace(*betas, iterations) / suite.margin_scale).tolist()):
        states = world.simulate(problems.starts, actions)
        by_states = suite.scorer.gradient(states, problems.index, beta)[1]
        if thrift:
            moves = np.diff(states[..., world.position], axis=1)
            lengths = np.sqrt(moves[..., :1] ** 2 + moves[..., 1:] ** 2 + (0.02 * suite.margin_scale) ** 2)
            by_states[..., world.position] += np.diff(thrift * lateness * moves / lengths, axis=1, prepend=0, append=0)
        slope = world.vehicle.pull_back(states, actions, by_states) - steering * (actions - world.vehicle.rest_action)
        actions = (actions + 0.15 * (1 - iteration / iterations) ** 2 * free * adam.direction(slope)).clip(-1, 1)
    return actions


def replan(suite: Suite, index: np.ndarray, past: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Improve the ``actions`` that remain after the states ``past``, which end with the present one."""
    world, now, beta = suite.world, past.shape[1] - 1, 20 / suite.margin_scale

    def smooth(remaining: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ahead = world.simulate(past[:, now], remaining)
        scores, by_states = suite.scorer.gradient(np.concatenate([past[:, :now], ahead], axis=1), index, beta)
        return scores, world.vehicle.pull_back(ahead, remaining, by_states[:, now:])

    return climb(smooth, actions, iterations=25)
