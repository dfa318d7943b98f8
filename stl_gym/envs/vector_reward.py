"""An STL reward for any vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from stl_gym.arrays import as_numbers
from stl_gym.envs.reward import EpisodeJudge, Signals
from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic.formula import Formula
from stl_gym.world.world import WorldLike


class VectorStlReward(VectorWrapper):
    """`StlReward` for a vector environment, in any of Gymnasium's modes of autoreset. The arguments are the same.

    ``signals`` takes the batch of observations, and gives each signal as ``(num_envs,)``. The entries that `StlReward`
    adds to ``info`` are arrays here, with Gymnasium's masks, such as ``_robustness``.

    A wrapper cannot end an episode of an environment that resets itself. So unless autoreset is disabled, the
    environment must end each episode by the ``horizon``, which by default is its ``max_episode_steps``.
    """

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        formula: str | Formula,
        signals: Signals,
        reward: str = "terminal",
        horizon: int | None = None,
        hold: bool = False,
        world: WorldLike | None = None,
        rules: str | None = None,
        period: float | None = None,
    ) -> None:
        super().__init__(env)
        limit = env.spec.kwargs.get("max_episode_steps", env.spec.max_episode_steps) if env.spec else None
        self.horizon = limit if horizon is None else horizon
        self._judge = judge = EpisodeJudge(formula, signals, reward, self.horizon, hold, world, rules, period)
        self.formula, self.rules, self._signals = judge.formula, judge.rules, signals
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._traces, self._all = judge.new_traces(self.num_envs), np.arange(self.num_envs)
        self._steps, self._paid = np.zeros(self.num_envs, int), np.zeros(self.num_envs)
        self._is_over, self._has_begun = np.ones(self.num_envs, bool), False

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask", slice(None))  # first, since environments take it out
        observations, info = self.env.reset(seed=seed, options=options)
        self._begin(chosen, self._rows(observations))
        self._has_begun = True
        return observations, info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._has_begun or (self._mode is AutoresetMode.DISABLED and self._is_over.any()):
            raise StlGymError("There is an environment with no episode under way. Call reset() first.")
        observations, own_rewards, terminated, truncated, info = self.env.step(actions)
        info = {**info, "env_reward": own_rewards, "_env_reward": np.ones(self.num_envs, bool)}
        rows, ended, running = self._rows(observations), np.logical_or(terminated, truncated), ~self._is_over
        resets_now = self._mode is AutoresetMode.SAME_STEP and ended.any()
        self._steps += running
        self._begin(self._is_over.copy(), rows)
        over = ended | (self._steps == self.horizon)
        if self._mode is not AutoresetMode.DISABLED and (over & ~ended).any():
            raise StlGymError(
                f"An episode goes on past the horizon. Make the environments with max_episode_steps={self.horizon}."
            )
        self._record(self._rows(self._final(observations, ended, info)) if resets_now else rows)
        worth = self._paid.copy()
        if self._judge.is_dense and (under_way := running & ~over).any():
            scores = self._judge.engine.robustness(self._judge.inputs(self._traces[under_way]), 0)
            worth[under_way] = self._judge.finite_batch(scores)
        if over.any():
            outcomes = self._outcomes(over)
            worth[over], info = outcomes["robustness"][over], info | outcomes
            if "final_info" in info:
                info["final_info"] = info["final_info"] | outcomes
        rewards, self._paid, self._is_over = worth - self._paid, worth, over.copy()
        if resets_now:
            self._begin(over, rows)
        return observations, rewards, over, np.zeros(self.num_envs, bool), info

    def _rows(self, observations: Any) -> np.ndarray:
        reader, columns = self._judge.reader, self._signals(observations)
        for name in (name for name in reader.signals if name not in columns and name not in reader.defaults):
            raise StlGymError(f"The state lacks the signal {name!r}. {nearest_hint(name, map(str, columns))}")
        numbers = {name: as_numbers(columns[name], f"The signal {name!r}") for name in reader.names if name in columns}
        return reader.named({**columns, **numbers}, self.num_envs)

    def _final(self, observations: Any, ended: np.ndarray, info: dict[str, Any]) -> Any:
        """The batch, with the last observation of each episode that ended in place of the next one's first."""
        space, each = self.env.single_observation_space, list(iterate(self.env.observation_space, observations))
        for number in np.flatnonzero(ended):
            each[number] = info["final_obs"][number]
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, each, batch)

    def _begin(self, chosen: Any, rows: np.ndarray) -> None:
        self._traces[chosen, 0] = rows[chosen]
        self._steps[chosen], self._paid[chosen], self._is_over[chosen] = 0, 0.0, False

    def _record(self, rows: np.ndarray) -> None:
        if self._steps.max() == self._traces.shape[1]:
            self._traces = np.tile(self._traces, (1, 2, 1))
        if self._judge.is_dense:
            is_held = np.arange(self._traces.shape[1]) >= self._steps[:, None]
            np.copyto(self._traces, rows[:, None], where=is_held[..., None])
        else:
            self._traces[self._all, self._steps] = rows

    def _outcomes(self, over: np.ndarray) -> dict[str, Any]:
        outcomes: dict[str, Any] = {}
        for number in np.flatnonzero(over).tolist():
            self._add_info(outcomes, self._judge.outcome(self._traces[number], int(self._steps[number])), number)
        return outcomes
