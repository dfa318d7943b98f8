"""The native vector environment as a Stable-Baselines3 ``VecEnv``."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from stl_gym.envs.vector import StlVectorEnv
from stl_gym.errors import StlGymError


class StlVecEnv(VecEnv):
    """``num_envs`` copies in one compiled loop. The keywords are those of ``gym.make("STL2D-v0")``.

    All copies end on the same step and reset within it. Only that step's infos are filled, with
    ``terminal_observation``, ``spec``, ``state``, ``robustness`` and ``is_success``.
    The copies are one object, `native`, so an attribute is the same for all, and one seed serves all.
    """

    def __init__(self, num_envs: int = 1, **keywords: Any) -> None:
        self.native = StlVectorEnv(num_envs, **keywords)
        super().__init__(num_envs, self.native.single_observation_space, self.native.single_action_space)
        self.metadata["render_fps"] = self.native.metadata["render_fps"]

    def reset(self) -> np.ndarray:
        seed, options = self._seeds[0], self._options
        self._reset_seeds()
        self._reset_options()
        if any(own.keys() != options[0].keys() for own in options):
            raise StlGymError("Give every copy the same reset options. Their values may differ.")
        by_name = {name: [own[name] for own in options] for name, value in options[0].items() if value is not None}
        observations, info = self.native.reset(seed=seed, options=by_name)
        self.reset_infos = _by_copy(spec=info["spec"], state=info["state"])
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, _, info = self.native.step(self._actions)
        if not dones[0]:
            return observations, rewards.astype(np.float32), dones, [{} for _ in range(self.num_envs)]
        outcome = {name: info[name].tolist() for name in ("spec", "robustness", "is_success")}
        infos = _by_copy(terminal_observation=observations, state=info["state"], **outcome)
        observations, info = self.native.reset()
        self.reset_infos = _by_copy(spec=info["spec"], state=info["state"])
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.native.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.native.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._for_each(getattr(self.native, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        setattr(self.native, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any) -> list[Any]:
        """Call a method of `native` once, and give its result for each copy."""
        self._require_all(indices)
        return self._for_each(getattr(self.native, method_name)(*args, **keywords), indices)

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return self._for_each(False, indices)

    def _for_each(self, value: Any, indices: VecEnvIndices) -> list[Any]:
        return [value for _ in self._get_indices(indices)]

    def _require_all(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise StlGymError("The copies run as one environment, so they can only be changed all together.")


def _by_copy(**columns: Any) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
