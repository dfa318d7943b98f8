"""A pull towards the planner's paths, early in training.

The gradient of robustness cannot find a doorway: it settles for the shallowest way through the wall.
"""

import numpy as np

from stl_gym.logic.analysis.structure import region_roles
from stl_gym.planning.planner import plan_suite
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite

_MOST_PLANS, _MOST_STARTS = 1000, 9
_STRENGTH = 6.0  # summed over an episode; the gradient of robustness sums to about 1


def needs_guidance(suite: Suite) -> np.ndarray:
    """The positions of the formulas that put something in the vehicle's way."""
    return np.flatnonzero([suite.rules.whole_path and bool(region_roles(formula).forbidden) for formula in suite])


class Guidance:
    """Plans for the formulas that need them: from the middle of the start area, and if that is wide, from more."""

    def __init__(self, suite: Suite, seed: int) -> None:
        world, guided = suite.world, needs_guidance(suite)
        is_wide = max(np.ptp(world.start[name]) for name in "xy") > suite.margin_scale
        count = int(np.clip(_MOST_PLANS // len(guided), 1, _MOST_STARTS if is_wide else 1))
        starts = world.sample_starts(stream(seed, "training", 2), len(guided), count)
        starts[:, 0] = world.middle_start
        plans = plan_suite(suite.subset(guided), starts=count, start=starts, seed=seed, device="cpu")
        self._position, self._scale = world.position, suite.margin_scale
        self._paths = np.zeros((len(suite), count, world.horizon + 1, 2))
        self._is_usable = np.zeros((len(suite), count), bool)
        self._paths[guided], self._is_usable[guided] = plans.states[..., world.position], plans.satisfied

    def gradient(self, share: float, index: np.ndarray, states: np.ndarray) -> np.ndarray:
        """A gradient that draws each rollout towards the plan that starts nearest to it.

        Args:
            share: of its full strength.
            index: ``(rollouts,)``, each one's position in the suite.
            states: ``(rollouts, horizon + 1, states)``, which is also the result's shape.
        """
        places = states[..., self._position]
        gaps = np.linalg.norm(self._paths[index, :, 0] - places[:, :1], axis=2)
        nearest = np.where(self._is_usable[index], gaps, np.inf).argmin(axis=1)
        strengths = share * _STRENGTH / states.shape[1] * self._is_usable[index, nearest]
        gradient = np.zeros(states.shape)
        gradient[..., self._position] = np.tanh(2 * (self._paths[index, nearest] - places) / self._scale)
        return strengths[:, None, None] * gradient
