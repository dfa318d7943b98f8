"""An STL reward for any Gymnasium environment."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.limits import require_memory
from stl_gym.logic.analysis import signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Formula
from stl_gym.logic.parser import parse
from stl_gym.logic.states import StateReader
from stl_gym.world.monitor import world_for
from stl_gym.world.suite import WorldLike


class StlReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Replaces an environment's reward by the exact robustness of a formula on the episode's observations.

    The observation from `reset` is step 0. The episode is judged when the environment ends it or at the horizon.
    No reward follows that, so the last step gives ``terminated=True, truncated=False``, and its ``info`` holds
    ``robustness`` and ``is_success``. The environment's own reward is in ``info["env_reward"]``.

    Args:
        signals: from an observation to a mapping from the formula's signals to numbers.
        reward: ``"terminal"`` pays on the last step. ``"dense"`` pays each change in the robustness that the
            episode would have if the signals stayed as they are up to the horizon. The sum is the same.
        horizon: the most steps in an episode; by default the environment's ``max_episode_steps``.
        hold: judge an episode that ends early as if its last signals lasted to the horizon. Otherwise it is
            judged as it is, and one that is too short for the formula is an error.
        world: where the formula's regions come from, if it has any.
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
    ) -> None:
        given = {"formula": formula, "signals": signals, "reward": reward, "horizon": horizon, "hold": hold}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, world=world, **given)
        super().__init__(env)
        require_known("reward", reward, ("terminal", "dense"))
        if not callable(signals):
            raise StlGymError("signals must be a function, such as lambda observation: {'speed': observation[2]}.")
        self.formula, self._signals, self._dense, self._hold = parse(formula), signals, reward == "dense", hold
        self.horizon = env.spec.max_episode_steps if horizon is None and env.spec else horizon
        world = world_for(self.formula, world)
        regions = world.conditions if world else {}
        names = signals_read(self.formula, regions)
        self._engine, self._row = Engine([self.formula], names, regions), StateReader(names, names, ordered=False)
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
            robustness, satisfied = self._judge(step, held=self._hold or not over)
            reward, self._paid = robustness - self._paid, robustness
            info |= {"robustness": robustness, "is_success": satisfied} if over else {}
        return observation, reward, over, False, info

    def _record(self, step: int, observation: Any) -> None:
        if step == len(self._trace):
            self._trace = np.concatenate([self._trace, self._trace])
        self._trace[step], self._step = self._row(self._signals(observation)), step

    def _judge(self, step: int, held: bool) -> tuple[float, bool]:
        if held:
            self._trace[step + 1 :] = self._trace[step]
        elif step + 1 < self._engine.samples_needed[0]:
            raise StlGymError(
                f"The episode ended with {step + 1} samples, but {self.formula} needs "
                f"{self._engine.samples_needed[0]}. With hold=True, its last signals last to the horizon."
            )
        robustness, satisfied = self._engine.judge(self._trace if held else self._trace[: step + 1], 0)
        if math.isinf(robustness):
            raise StlGymError(f"{self.formula} has an infinite robustness, which cannot be a reward.")
        return float(robustness), bool(satisfied)
