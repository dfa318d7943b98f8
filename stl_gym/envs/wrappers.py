"""An STL reward for any Gymnasium environment, and adapters for other libraries' wrappers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.limits import require_memory
from stl_gym.logic.analysis.structure import signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Formula
from stl_gym.logic.monitor.states import StateReader
from stl_gym.logic.syntax.parser import parse
from stl_gym.world.monitor import Monitor, rules_for, world_for
from stl_gym.world.world import WorldLike


class StlReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Replaces an environment's reward by the exact robustness of a formula on the episode's observations.

    The observation from `reset` is step 0. The episode is judged when the environment ends it or at the horizon.
    No reward follows that, so the last step gives ``terminated=True, truncated=False``, and its ``info`` holds
    ``robustness`` and ``is_success``. The environment's own reward is in ``info["env_reward"]``.

    An episode that ends before the horizon is scored as if its last signals lasted until then. It is a success only
    if no other continuation could fail. If some could succeed and some fail, its robustness is at most 0.
    The last ``info`` tells these cases by ``ended_early`` and ``undecided``. With no horizon, no end is early.

    Args:
        signals: from an observation to a mapping from the formula's signals to numbers.
        reward: ``"terminal"`` pays on the last step. ``"dense"`` pays each change in the robustness that the
            episode would have if the signals stayed as they are up to the horizon. The sum is the same.
        horizon: the most steps in an episode; by default the environment's ``max_episode_steps``.
        hold: the last signals of an episode that ends early do last to the horizon, so it is never undecided.
        world: where the formula's regions come from, if it has any.
        rules: by default ``"strict"`` if there is a world, and otherwise ``"sampled"``.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        formula: str | Formula,
        signals: Callable[[Any], Mapping[str, Any]],
        reward: str = "terminal",
        horizon: int | None = None,
        hold: bool = False,
        world: WorldLike | None = None,
        rules: str | None = None,
    ) -> None:
        given = {"formula": formula, "signals": signals, "reward": reward, "horizon": horizon, "hold": hold}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, world=world, rules=rules, **given)
        super().__init__(env)
        require_known("reward", reward, ("terminal", "dense"))
        if not callable(signals):
            raise StlGymError("signals must be a function, such as lambda observation: {'speed': observation[2]}.")
        self.formula, self._signals, self._dense, self._hold = parse(formula), signals, reward == "dense", hold
        self.horizon = env.spec.max_episode_steps if horizon is None and env.spec else horizon
        self._world = world = world_for(self.formula, world)
        regions = world.conditions if world else {}
        names = signals_read(self.formula, regions)
        self.rules = rules_for(world, rules)
        self._engine = Engine([self.formula], names, regions, self.rules)
        self._row = StateReader(names, names, ordered=False)
        if self.horizon is not None:
            require_whole("The horizon", self.horizon)
            require_memory("An episode of this horizon", 8 * self.horizon * len(names))
            self._engine.check_length(self.horizon + 1)
        elif self._dense or hold:
            raise StlGymError("This environment has no max_episode_steps. A dense reward, and hold, need a horizon.")
        self._trace = np.empty(((self.horizon or 1) + 1, len(names)))
        self._step: int | None = None  # None outside an episode
        self._paid = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._paid = 0.0
        self._record(0, observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._step is None:
            raise StlGymError("There is no episode under way. Call reset() first.")
        observation, own_reward, terminated, truncated, info = self.env.step(action)
        step, info = self._step + 1, {**info, "env_reward": own_reward}
        self._record(step, observation)
        over, reward = bool(terminated or truncated or step == self.horizon), 0.0
        if over:
            self._step = None
        if over or self._dense:
            robustness, satisfied = self._judge(step)
            if over:
                early = self.horizon is not None and step < self.horizon
                undecided = early and not self._hold and not self._is_decided(step)
                if undecided:  # or ending the episode would be a way to satisfy `G`
                    robustness, satisfied = min(robustness, 0.0), False
                info.update(robustness=robustness, is_success=satisfied, ended_early=early, undecided=undecided)
            reward, self._paid = robustness - self._paid, robustness
        return observation, reward, over, False, info

    def _record(self, step: int, observation: Any) -> None:
        if step == len(self._trace):
            self._trace = np.concatenate([self._trace, self._trace])
        self._trace[step], self._step = self._row.read(self._signals(observation)), step

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self.formula, self._engine.signals, world=self._world, horizon=self.horizon, rules=self.rules)

    def _is_decided(self, step: int) -> bool:
        self._monitor.reset()
        return any(self._monitor.step(row).verdict != "undecided" for row in self._trace[: step + 1])

    def _judge(self, step: int) -> tuple[float, bool]:
        if held := self.horizon is not None:
            self._trace[step + 1 :] = self._trace[step]
        elif step + 1 < self._engine.samples_needed[0]:
            raise StlGymError(
                f"The episode ended with {step + 1} samples, but {self.formula} needs "
                f"{self._engine.samples_needed[0]}. With a horizon, an episode may end early."
            )
        robustness, satisfied = self._engine.judge(self._trace if held else self._trace[: step + 1], 0)
        if math.isinf(robustness):
            raise StlGymError(f"{self.formula} has an infinite robustness, which cannot be a reward.")
        return float(robustness), bool(satisfied)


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
