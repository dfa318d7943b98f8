"""The Stable-Baselines3 baselines. They need the ``baselines`` extra."""

from typing import TYPE_CHECKING

from stl_gym._lazy import lazy_exports

if TYPE_CHECKING:
    from stl_gym.agents.sb3.vec_env import StlVecEnv

__all__ = ["StlVecEnv"]
__getattr__ = lazy_exports(__name__, {"StlVecEnv": "vec_env"})
