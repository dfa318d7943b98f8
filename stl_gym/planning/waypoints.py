"""First guesses that tour a formula's goals.

Smooth robustness pulls a trajectory only towards what is near, so random guesses seldom find an order of visits.
"""

import numpy as np

from stl_gym.optim.adam import Adam, falling_rates
from stl_gym.planning.problems import Problems

_FITTING_ITERATIONS = 25


def tours(problems: Problems, generator: np.random.Generator) -> np.ndarray:
    """For each problem, actions that pass some of its goals in a random order and at random times."""
    actions = problems.guesses(generator)
    targets, weights = _references(problems, generator)
    rates, adam = falling_rates(0.3, _FITTING_ITERATIONS, 2), Adam(actions, 0.6, 0.9)
    return adam.ascend(actions, lambda actions, _: problems.closeness(actions, targets, weights)[1], rates)


def _references(problems: Problems, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A position ``(problems, samples, 2)`` to be near at each step, and how much each step matters."""
    world, steps = problems.suite.world, np.arange(problems.suite.world.horizon + 1)
    stops = np.concatenate([problems.starts[:, None, world.position], _stops(problems, generator)], axis=1)
    legs = np.diff(stops, axis=1)
    lengths = np.linalg.norm(legs, axis=2)
    # Half of the tours never pause, as a tight task needs. The others pause before each leg and after the last.
    pauses = generator.exponential(size=(len(legs), legs.shape[1] + 1)) ** 2 * lengths.mean(axis=1, keepdims=True)
    pauses *= generator.uniform(-0.5, 0.5, (len(legs), 1)).clip(0)
    durations = lengths * generator.uniform(0.7, 1.3, lengths.shape) + 1e-9
    pace = world.horizon / (durations.sum(axis=1) + pauses.sum(axis=1))[:, None]
    arrivals = (durations + pauses[:, :-1]).cumsum(axis=1) * pace
    early = arrivals[:, None] - steps[:, None]  # (problems, samples, legs)
    covered = (1 - early / (durations * pace)[:, None]).clip(0, 1)
    return stops[:, :1] + covered @ legs, np.where((abs(early) < 0.75).any(axis=2), 1.0, 0.1)


def _stops(problems: Problems, generator: np.random.Generator) -> np.ndarray:
    """``(problems, stops, 2)``. A tour that skips a goal stays where it is."""
    world = problems.suite.world
    numbers = {name: number for number, name in enumerate(world.regions)}
    used, formula_of = np.unique(problems.index, return_inverse=True)
    goals = [sorted(numbers[name] for name in problems.suite.roles[i].goals if name in numbers) for i in used]
    width = max(1, *map(len, goals))
    table = np.array([own + [-1] * (width - len(own)) for own in goals])[formula_of]
    chosen = generator.permuted(table, axis=1)[:, : world.horizon]
    chosen[generator.random(chosen.shape) < 0.2] = -1
    stops, here = [], problems.starts[:, world.position]
    centres = np.concatenate([world.floor.bounds.mean(axis=1), np.zeros((1, 2))])
    for goal in chosen.T:
        here = np.where(goal[:, None] < 0, here, centres[goal])
        stops.append(here)
    return np.stack(stops, axis=1)
