"""Control and reinforcement learning under Signal Temporal Logic."""

from typing import TYPE_CHECKING

import gymnasium

from stl_gym._lazy import lazy_exports
from stl_gym.errors import StlGymError

if TYPE_CHECKING:
    from stl_gym.logic.formula import Formula
    from stl_gym.logic.parser import parse
    from stl_gym.world.suite import Suite
    from stl_gym.world.world import World

__version__ = "0.1.0"
__all__ = ["Formula", "StlGymError", "Suite", "World", "parse"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Formula": "logic.formula",
        "Suite": "world.suite",
        "World": "world.world",
        "parse": "logic.parser",
    },
)

gymnasium.register(
    "STL2D-v0",
    entry_point="stl_gym.envs.single:StlEnv",
    vector_entry_point="stl_gym.envs.vector:StlVectorEnv",
)
