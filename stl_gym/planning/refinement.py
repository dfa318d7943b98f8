"""Improve given actions by a short local search."""

import numpy as np

from stl_gym.optim.adam import Adam, falling_rates
from stl_gym.optim.lbfgs import maximise
from stl_gym.planning.problems import Problems
from stl_gym.world.suite import Suite


def refine(
    problems: Problems,
    actions: np.ndarray,
    iterations: int = 60,
    betas: tuple[float, float] = (5.0, 100.0),
    effort_cost: float = 0.0,
    fixed_steps: np.ndarray | int = 0,
) -> np.ndarray:
    """Gradient ascent on smooth robustness, which leaves each problem's first ``fixed_steps`` actions alone.

    ``effort_cost`` charges for steering, and for distance, the more the later. Of the many equally good plans,
    that prefers the one that goes early and then rests.
    """
    suite, world, adam = problems.suite, problems.suite.world, Adam(actions, 0.7, 0.95)
    steps = np.arange(world.horizon)[:, None]
    free, lateness = steps >= np.reshape(fixed_steps, (-1, 1, 1)), 0.4 + 1.3 * steps / world.horizon
    steering = 0.6 * effort_cost * suite.margin_scale * (abs(world.vehicle.rest_action) < 1)
    schedule = (np.geomspace(*betas, iterations) / suite.margin_scale).tolist()

    def gradient(actions: np.ndarray, step: int) -> np.ndarray:
        states = world.simulate(problems.starts, actions)
        _, by_states, direct = suite.scorer.gradients(states, problems.index, schedule[step], None, actions)
        if effort_cost:
            moves = np.diff(states[..., world.position], axis=1)
            lengths = np.sqrt(moves[..., :1] ** 2 + moves[..., 1:] ** 2 + (0.02 * suite.margin_scale) ** 2)
            by_states[..., world.position] += np.diff(
                effort_cost * lateness * moves / lengths, axis=1, prepend=0, append=0
            )
        by_actions = world.vehicle.pull_back(states, actions, by_states) - steering * (
            actions - world.vehicle.rest_action
        )
        return by_actions if direct is None else by_actions + direct

    return adam.ascend(actions, gradient, (rate * free for rate in falling_rates(0.15, iterations, 2)))


def replan(suite: Suite, index: np.ndarray, past: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Of an episode's ``actions``, those after the states ``past``, improved. The last state is the present one."""
    world, now, beta = suite.world, past.shape[1] - 1, 20 / suite.margin_scale

    def smooth(remaining: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ahead = world.simulate(past[:, now], remaining)
        states, every = np.concatenate([past[:, :now], ahead], 1), np.concatenate([actions[:, :now], remaining], 1)
        scores, by_states, direct = suite.scorer.gradients(states, index, beta, None, every)
        by_actions = world.vehicle.pull_back(ahead, remaining, by_states[:, now:])
        return scores, by_actions if direct is None else by_actions + direct[:, now:]

    return maximise(smooth, actions[:, now:], iterations=25)
