"""An STL reward for any Gymnasium environment."""

import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from stl_gym.envs.payment import finite_reward, has_exact_atoms
from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.limits import require_memory
from stl_gym.logic.backends.timelines import Timelines, as_robustness
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Formula
from stl_gym.logic.monitor.online import SignalMonitor
from stl_gym.logic.monitor.states import reader_for
from stl_gym.logic.semantics.time import in_steps
from stl_gym.logic.syntax.parser import parse
from stl_gym.world.binding import Binding
from stl_gym.world.monitor import boolean_names, rules_for, world_for
from stl_gym.world.world import WorldLike

Signals = Callable[[Any], Mapping[str, Any]]


class EpisodeJudge:
    """What an episode's trace is worth, for `StlReward` and its vector form. `StlReward` documents the arguments.

    A trace has a row from ``reader`` for each step up to the horizon; those after the latest may hold anything.
    """

    def __init__(
        self,
        formula: str | Formula,
        signals: Signals,
        reward: str,
        horizon: int | None,
        hold: bool,
        world: WorldLike | None,
        rules: str | None,
        period: float | None,
    ) -> None:
        require_known("reward", reward, ("terminal", "dense"))
        if not callable(signals):
            raise StlGymError("signals must be a function, such as lambda observation: {'speed': observation[2]}.")
        self.formula, self.horizon, self.is_dense, self._hold = parse(formula), horizon, reward == "dense", hold
        self._booleans = boolean_names([self.formula])
        loaded = world_for(self.formula, world, self._booleans)
        whole, regions, self.rules, self._binding = self.formula, {}, rules_for(loaded, rules), None
        if loaded and period is None:
            whole, period = in_steps(whole, loaded.dt, inward=True), loaded.dt
        if loaded:
            self._binding = binding = Binding([whole], loaded)
            (whole,), regions, self.reader = binding.formulas, binding.regions, binding.reader(None, self._booleans)
        else:
            self.reader = reader_for([whole], regions, None, self._booleans)
        self._period, self._derived = period or 1.0, self._binding.derived if self._binding else ()
        self._has_exact_atoms = has_exact_atoms([whole], regions)
        with self._binding.errors_as_written() if self._binding else nullcontext():
            self.engine = Engine([whole], (*self.reader.inputs, *self._derived), regions, self.rules, period)
            if horizon is not None:
                require_whole("The horizon", horizon)
                self.engine.check_length(horizon + 1)
        if horizon is None and (self.is_dense or hold):
            raise StlGymError("This environment has no max_episode_steps. A dense reward, and hold, need a horizon.")

    def new_traces(self, count: int) -> np.ndarray:
        """Room ``(count, samples, inputs)`` for so many episodes. Without a horizon, it must grow."""
        shape = count, (self.horizon or 1) + 1, len(self.reader.inputs)
        require_memory("An episode of this horizon", 8 * math.prod(shape))
        return np.zeros(shape)

    def inputs(self, traces: np.ndarray) -> np.ndarray:
        """What ``engine`` takes for traces ``(..., samples, inputs)``: these, then the world's derived signals."""
        if not (self._binding and self._derived):
            return traces
        return self._binding.extend(traces, self.reader.inputs, self._period * np.arange(traces.shape[-2]))

    def finite(self, robustness: float) -> float:
        """The reward for a robustness. An infinite one that no atom explains is the formula's fault."""
        if self._has_exact_atoms:
            return float(finite_reward(robustness))
        if math.isinf(robustness):
            raise StlGymError(f"{self.formula} has an infinite robustness, which cannot be a reward.")
        return robustness

    def finite_batch(self, robustness: np.ndarray) -> np.ndarray:
        """`finite`, for ``(episodes,)``."""
        self.finite(abs(robustness).max())
        return finite_reward(robustness) if self._has_exact_atoms else robustness

    def outcome(self, trace: np.ndarray, step: int) -> dict[str, Any]:
        """The last ``info`` of an episode that ends at this step."""
        if self.horizon is not None:
            trace[step + 1 :] = trace[step]
        elif step + 1 < (needed := self.engine.samples_needed[0]):
            raise StlGymError(
                f"The episode ended with {step + 1} samples, but {self.formula} needs {needed}. "
                "With a horizon, an episode may end early."
            )
        trace = self.inputs(trace[: step + 1] if self.horizon is None else trace)
        score, satisfied = self.engine.judge(trace, 0)
        robustness, early = self.finite(float(score)), self.horizon is not None and step < self.horizon
        undecided = early and not self._hold and not self._is_decided(trace[: step + 1])
        info: dict[str, Any] = {
            "robustness": min(robustness, 0.0) if undecided else robustness,  # or an end would be a way to satisfy `G`
            "is_success": bool(satisfied) and not undecided,
            "ended_early": early,
            "undecided": undecided,
        }
        if self._binding and self._binding.world.has_walls and not satisfied:
            found = self._binding.collision(trace[: step + 1], self.reader.inputs, self._period * np.arange(step + 1))
            info |= {"collision": found.describe()} if found else {}
        return info

    @cached_property
    def _monitor(self) -> SignalMonitor:
        engine = self.engine
        return SignalMonitor(
            engine.formulas, None, engine.regions, self.horizon, self.rules, reader=self.reader, derived=self._derived
        )

    def _is_decided(self, trace: np.ndarray) -> bool:
        self._monitor.reset()
        return self._monitor.take(trace).verdict != "undecided"


class StlReward(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Replaces an environment's reward by the exact robustness of a formula on the episode's observations.

    The observation from `reset` is step 0. The episode is judged when the environment ends it or at the horizon.
    No reward follows that, so the last step gives ``terminated=True, truncated=False``, and its ``info`` holds
    ``robustness`` and ``is_success``. The environment's own reward is in ``info["env_reward"]``. Where an equality, a
    Boolean signal or a text makes the robustness ±∞, it counts as ±1.

    An episode that ends before the horizon is scored as if its last signals lasted until then. It is a success only
    if no other continuation could fail. If some could succeed and some fail, its robustness is at most 0.
    The last ``info`` tells these cases by ``ended_early`` and ``undecided``. With no horizon, no end is early.

    Args:
        signals: from an observation to a mapping from the formula's signals to numbers.
        reward: ``"terminal"`` pays on the last step. ``"dense"`` pays each change in the robustness that the
            episode would have if the signals stayed as they are up to the horizon. The sum is the same.
        horizon: the most steps in an episode; by default the environment's ``max_episode_steps``.
        hold: the last signals of an episode that ends early do last to the horizon, so it is never undecided.
        world: where the formula's regions come from, if it has any. Its obstacles and limits bind too, and
            the last ``info`` then describes a ``collision`` if there was one.
        rules: by default ``"strict"`` if there is a world, and otherwise ``"sampled"``.
        period: the seconds that a step takes, for bounds in time; by default the world's ``dt``.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        formula: str | Formula,
        signals: Signals,
        reward: str = "terminal",
        horizon: int | None = None,
        hold: bool = False,
        world: WorldLike | None = None,
        rules: str | None = None,
        period: float | None = None,
    ) -> None:
        given = {"formula": formula, "signals": signals, "reward": reward, "horizon": horizon, "hold": hold}
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, world=world, rules=rules, period=period, **given
        )
        super().__init__(env)
        self.horizon = env.spec.max_episode_steps if horizon is None and env.spec else horizon
        self._judge = judge = EpisodeJudge(formula, signals, reward, self.horizon, hold, world, rules, period)
        self.formula, self.rules, self._signals = judge.formula, judge.rules, signals
        self._traces = judge.new_traces(1)
        self._step: int | None = None  # None outside an episode
        self._paid = 0.0
        if judge.is_dense:  # on so short a trace, `Engine` would spend most of its time on the call
            graph, (root,) = judge.engine.lower(self._traces.shape[1])
            self._held = Timelines(graph, {root: (0, 0)})
            self._root = self._held.origins[root]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._traces[:, 0] = self._judge.reader.read(self._signals(observation))
        self._step, self._paid = 0, 0.0
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._step is None:
            raise StlGymError("There is no episode under way. Call reset() first.")
        observation, own_reward, terminated, truncated, info = self.env.step(action)
        judge, step, info = self._judge, self._step + 1, {**info, "env_reward": own_reward}
        row = judge.reader.read(self._signals(observation))
        if self.horizon is None and step == self._traces.shape[1]:
            self._traces = np.tile(self._traces, (1, 2, 1))
        if terminated or truncated or step == self.horizon:
            self._traces[0, step], self._step = row, None
            info |= judge.outcome(self._traces[0], step)
            return observation, info["robustness"] - self._paid, True, False, info
        if not judge.is_dense:
            self._traces[0, step], self._step = row, step
            return observation, 0.0, False, False, info
        self._traces[0, step:], self._step = row, step
        if self._held.run(inputs := judge.inputs(self._traces)):
            judge.engine.judge(inputs[0], 0)  # which words the error
        robustness = judge.finite(as_robustness(self._held.values.item(self._root)))
        reward, self._paid = robustness - self._paid, robustness
        return observation, reward, False, False, info
