"""Gradients that robustness lacks: a pull towards the planner's paths early in training, and a push off limits.

The gradient of robustness cannot find a doorway: it settles for the shallowest way through the wall.
"""

import logging

import numpy as np

from stl_gym.planning.planner import plan_suite
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

_MOST_PLANS, _MOST_STARTS = 1000, 9
_STRENGTH = 6.0  # summed over an episode; the gradient of robustness sums to about 1
# Among obstacles a plan costs more, and robustness leads astray until the whole route is learned.
_MOST_ROUTES, _ROUTE_STRENGTH = 128, 100.0
_PATIENCE = 15.0  # steps spent far from a route, after which its pull has fallen by a factor of e
_HEADING_WEIGHT = 0.5  # beside that of the position
_CANDIDATE_STARTS = 256
_LIMIT_BAND, _LIMIT_STRENGTH = 0.05, 20.0  # the band is a share of the limits' range


def needs_guidance(suite: Suite) -> np.ndarray:
    """The positions of the formulas that have something in the vehicle's way."""
    if suite.world.floor.obstacles:
        return np.arange(len(suite))
    return np.flatnonzero([suite.rules.whole_path and bool(roles.forbidden) for roles in suite.roles])


class Guidance:
    """Plans for the formulas that need them: from the middle of the start area, and if that is wide, from more."""

    def __init__(self, suite: Suite, seed: int) -> None:
        self._world, self._scale = suite.world, suite.margin_scale
        world, guided = suite.world, needs_guidance(suite)
        starts = self._starts(stream(seed, "training", 2), len(guided))
        plans = plan_suite(suite.subset(guided), starts=starts.shape[1], start=starts, seed=seed, device="cpu")
        self._paths = np.zeros((len(suite), starts.shape[1], *plans.states.shape[2:]))
        self._is_usable = np.zeros((len(suite), starts.shape[1]), bool)
        self._paths[guided], self._is_usable[guided] = plans.states, plans.satisfied
        if world.floor.obstacles and len(lost := np.flatnonzero(~self._is_usable.any(axis=1))):
            message = "The planner found no way for %d of the formulas, such as %s. Training is unlikely to."
            logging.getLogger(__name__).warning(message, len(lost), suite[lost[0]])

    def gradient(self, share: float, index: np.ndarray, states: np.ndarray) -> np.ndarray:
        """A gradient that draws each rollout towards the plan that starts nearest to it.

        Args:
            share: of its full strength.
            index: ``(rollouts,)``, each one's position in the suite.
            states: ``(rollouts, horizon + 1, states)``, which is also the result's shape.
        """
        world, places = self._world, states[..., self._world.position]
        gaps = _gaps(world, self._paths[index, :, 0][..., world.position], places[:, :1])
        nearest = np.where(self._is_usable[index], gaps, np.inf).argmin(axis=1)
        misses, gradient, strength = self._paths[index, nearest] - states, np.zeros(states.shape), _STRENGTH
        offsets = misses[..., world.position] / self._scale
        gradient[..., world.position] = np.tanh(2 * offsets)
        if world.floor.obstacles:
            if (heading := world.vehicle.heading) is not None:  # or driving in circles would be a local optimum
                turns = np.round(misses[:, :1, heading] / (2 * np.pi))
                gradient[..., heading] = _HEADING_WEIGHT * np.tanh(misses[..., heading] - 2 * np.pi * turns)
            # A long route is learned from its start on. What follows a wrong turn would only drown the gradient.
            strayed = (np.tanh(np.linalg.norm(offsets, axis=2, keepdims=True)) ** 2).cumsum(axis=1)
            gradient, strength = gradient * np.exp(-strayed / _PATIENCE), _ROUTE_STRENGTH
        return (share * strength / states.shape[1] * self._is_usable[index, nearest])[:, None, None] * gradient

    def _starts(self, generator: np.random.Generator, formulas: int) -> np.ndarray:
        """Where plans start, as ``(formulas, starts, states)``."""
        world = self._world
        if not world.floor.obstacles:
            is_wide = max(np.ptp(world.start[name]) for name in "xy") > self._scale
            count = int(np.clip(_MOST_PLANS // formulas, 1, _MOST_STARTS if is_wide else 1))
            starts = world.sample_starts(generator, formulas, count)
            starts[:, 0] = world.middle_start
            return starts
        # As few as cover the area, farthest first: plans from close by may pass an obstacle on different sides.
        candidates, chosen = world.sample_starts(generator, _CANDIDATE_STARTS), [world.middle_start]
        gaps = np.full(len(candidates), np.inf)
        while len(chosen) < _MOST_ROUTES // formulas:
            gaps = np.minimum(gaps, _gaps(world, candidates[:, world.position], chosen[-1][world.position]))
            if gaps.max() < 2 * self._scale:
                break
            chosen.append(candidates[gaps.argmax()])
        return np.tile(chosen, (formulas, 1, 1))


def limit_barrier(suite: Suite, states: np.ndarray) -> np.ndarray:
    """A gradient by ``states`` ``(rollouts, horizon + 1, states)`` that keeps a band free inside their limits.

    Those on other states than the position count only once they are passed, so a policy would learn to graze them.
    """
    world, gradient = suite.world, np.zeros(states.shape)
    for name, (low, high) in world.limits.items():
        if name not in ("x", "y") and high > low:
            column = world.dynamics.states.index(name)
            shares = (states[..., column] - low) / (high - low)
            depths = (shares.clip(_LIMIT_BAND, 1 - _LIMIT_BAND) - shares) / _LIMIT_BAND
            gradient[..., column] = depths.clip(-1, 1) / (high - low)
    return _LIMIT_STRENGTH * suite.margin_scale / states.shape[1] * gradient


def _gaps(world: World, points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distances between positions ``(..., 2)``, plus the map's size where a wall is between them."""
    gaps = np.linalg.norm(points - others, axis=-1)
    if not (world.floor.obstacles and world.floor.obstacles.still):
        return gaps
    contacts = world.floor.obstacles.still.contacts(points, np.broadcast_to(others, points.shape), floor=0.0)
    return gaps + np.ptp(np.reshape(world.extent, (2, 2)), axis=1).sum() * (contacts.distances <= 0)
