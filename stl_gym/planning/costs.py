"""What makes one plan better than another."""

from dataclasses import dataclass

import numpy as np

from stl_gym.errors import require_known
from stl_gym.validation import NonNegative, validated
from stl_gym.world.world import World

COSTS = ("time", "length", "effort")


@dataclass(frozen=True)
class Aim:
    """The most robust plan; or, to ``minimize`` one of `COSTS`, the cheapest with a robustness of ``margin``."""

    minimize: str | None = None
    margin: float = 0.0

    def __post_init__(self) -> None:
        if self.minimize is not None:
            require_known("cost", self.minimize, COSTS)
        object.__setattr__(self, "margin", validated(self.margin, NonNegative, "The margin"))

    @property
    def is_robustness(self) -> bool:
        return self.minimize is None

    def cost(self, world: World, states: np.ndarray, actions: np.ndarray) -> float:
        """The seconds until it is at rest, the path's length, or the integral of the squared controls."""
        steps = np.linalg.norm(np.diff(states[:, world.position], axis=0), axis=1)
        if self.minimize == "time":
            return world.dt * (1 + int(np.flatnonzero(steps > 0.01 * steps.max()).max(initial=-1)))
        return float(world.dt * (world.to_controls(actions) ** 2).sum() if self.minimize == "effort" else steps.sum())
