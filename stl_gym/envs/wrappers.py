"""Adapters for other libraries' wrappers."""

from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stl_gym.errors import StlGymError


class DeclareHorizon(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """States the horizon as ``spec.max_episode_steps``, for ``TimeAwareObservation`` and ``TimeFeatureWrapper``.

    Gymnasium's own way, a ``TimeLimit``, would mark the last step as truncated, though no reward follows it.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        if env.spec is None or not env.has_wrapper_attr("horizon") or env.get_wrapper_attr("horizon") is None:
            raise StlGymError(f"{env} must come from gym.make, and be one of stl-gym's or a StlReward with a horizon.")

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        spec = super().spec
        return spec and replace(spec, max_episode_steps=self.get_wrapper_attr("horizon"))

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        # A copy that is made from `spec` does get a TimeLimit.
        return observation, reward, terminated, truncated and not terminated, info


class _WithoutText:
    env: Any

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._numeric(info)

    def step(self, action: Any) -> Any:
        *results, info = self.env.step(action)
        return *results, self._numeric(info)

    @staticmethod
    def _numeric(info: dict[str, Any]) -> dict[str, Any]:
        # Tensors can't be read-only, so the masks that steps share are copied.
        return {
            name: value.copy() if isinstance(value, np.ndarray) and not value.flags.writeable else value
            for name, value in info.items()
            if name not in ("spec", "_spec")
        }


class NumericInfo(_WithoutText, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Leaves the text ``spec`` out of ``info``, for wrappers that convert all of it, such as ``NumpyToTorch``."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)


class VectorNumericInfo(_WithoutText, gym.vector.VectorWrapper):
    """`NumericInfo` for a vector environment."""
