"""The environment behind ``gym.make("STL2D-v0")``."""

from typing import Any

import gymnasium
import numpy as np

from stl_gym.embeddings.encoding import EncodingLike
from stl_gym.envs.display import METADATA, Display
from stl_gym.envs.episodes import Episodes
from stl_gym.logic.formula import Formula
from stl_gym.world.suite import SuiteLike
from stl_gym.world.world import WorldLike


class StlEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """Drive a vehicle so that its trajectory satisfies the episode's specification.

    Observation: the state with angles as sine and cosine (``x, y, sin θ, cos θ``), ``t/T``, then the
        specification's vector.
    Action: one number in [-1, 1] for each control, mapped linearly onto its bounds (``v``, ``ω``).
        It is clipped outside, and NaN is an error.
    Reward: ``"terminal"`` pays the exact robustness on the last step. ``"dense"`` pays at each step the
        change in the robustness that the episode would have if the state stayed as it is. The sums are equal.
    End: the horizon's last step gives ``terminated=True``.
    Info: ``spec`` (text) and ``state``; on the last step also ``robustness`` and ``is_success``.
    Reset options: ``spec`` (a formula or an index) and ``start`` (a state). They hold for that episode.

    Args:
        specs: a suite's name, a file, a list of formulas or a `Suite`. Each episode draws one.
        encoding: ``"stl2vec"``, ``"one_hot"``, ``"integer"``, ``"random"``, ``"none"``, ``"program"``, a saved
            embedding, an `Encoding`, or a function from a formula to an array.
        world: ``"paper"``, ``"hard"``, a TOML file or a `World`. By default the suite's own, or else ``"paper"``.
        rules: by default ``"classic"`` for the published suites, and ``"strict"`` for formulas of your own.
    """

    metadata = METADATA

    def __init__(
        self,
        specs: SuiteLike = "paper369",
        encoding: EncodingLike = "stl2vec",
        world: WorldLike | None = None,
        reward: str = "terminal",
        render_mode: str | None = None,
        rules: str | None = None,
    ) -> None:
        self._episodes = episodes = Episodes((), specs, encoding, world, reward, rules)
        self._display, self.render_mode = Display(episodes, render_mode), render_mode
        self.suite, self.world, self.encoding = episodes.suite, episodes.world, episodes.encoding
        self.horizon = episodes.horizon
        self.observation_space, self.action_space = episodes.observation_space, episodes.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self._begun(*self._episodes.reset(self.np_random, options))

    def switch(self, formula: str | Formula | int) -> tuple[np.ndarray, dict[str, Any]]:
        """Restart the clock and the judged trace from the present state, with another formula.

        Pass ``episode_start=True`` to a recurrent agent afterwards.
        """
        return self._begun(*self._episodes.switch(formula))

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        (observation, state), reward = episodes.step(action)
        info, outcome = {"spec": self._text, "state": state}, episodes.outcome
        if outcome is not None:
            info.update(robustness=float(outcome.robustness), is_success=bool(outcome.satisfied))
        if self.render_mode == "human":
            self.render()
        return observation, 0.0 if reward is None else float(reward), outcome is not None, False, info

    def render(self) -> Any:
        return next(iter(self._display.render()), None)

    def close(self) -> None:
        self._display.close()

    def _begun(self, observation: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        episodes = self._episodes
        self._text: Any = episodes.tasks.suite.texts[episodes.index]
        if self.render_mode == "human":
            self.render()
        return observation, {"spec": self._text, "state": state}
