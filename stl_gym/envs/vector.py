"""The native vector environment behind ``gym.make_vec("STL2D-v0")``."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from stl_gym.embeddings.encoding import EncodingLike
from stl_gym.envs.display import METADATA, Display
from stl_gym.envs.episodes import Episodes
from stl_gym.errors import require_whole
from stl_gym.world.suite import SuiteLike
from stl_gym.world.world import WorldLike


class StlVectorEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """``num_envs`` copies of `StlEnv` in one compiled loop, with the same keywords.

    All copies end on the same step and reset on the next. A reset option takes one value for all copies,
    or one for each. ``info["spec"]`` and the masks are shared between steps, and so are read-only.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        specs: SuiteLike = "paper369",
        encoding: EncodingLike = "stl2vec",
        world: WorldLike | None = None,
        reward: str = "terminal",
        render_mode: str | None = None,
        rules: str | None = None,
    ) -> None:
        require_whole("num_envs", num_envs)
        self._episodes = episodes = Episodes((num_envs,), specs, encoding, world, reward, rules)
        self._display, self.render_mode, self.num_envs = Display(episodes, render_mode), render_mode, num_envs
        self.suite, self.world, self.encoding = episodes.suite, episodes.world, episodes.encoding
        self.single_observation_space, self.single_action_space = (episodes.observation_space, episodes.action_space)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._all = np.broadcast_to(True, num_envs)
        self._own_texts = np.array(self.suite.texts, object)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if isinstance(seed, list | tuple):  # one seed a copy, as Gymnasium's own vector environments take
            given = [each for each in seed if each is not None]
            seed = int(np.random.SeedSequence(given).generate_state(1)[0]) if given else None
        super().reset(seed=seed)
        return self._begun(*self._episodes.reset(self.np_random, options))

    def switch(self, formula: Any) -> tuple[np.ndarray, dict[str, Any]]:
        """`StlEnv.switch` for all copies, with one formula or one for each."""
        return self._begun(*self._episodes.switch(formula))

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        episodes, count = self._episodes, self.num_envs
        if episodes.outcome is None:
            (observations, states), rewards = episodes.step(actions)
            info = self._info(states)
        else:
            (observations, info), rewards = self.reset(), None
        terminated, outcome = np.zeros(count, bool), episodes.outcome
        if outcome is not None:
            terminated[:] = True
            info.update(robustness=outcome.robustness, is_success=outcome.satisfied)
            info.update(_robustness=self._all, _is_success=self._all)
        return (observations, np.zeros(count) if rewards is None else rewards, terminated, np.zeros(count, bool), info)

    def render(self) -> Any:
        """A frame for each copy. The window of ``"human"`` shows the first copy."""
        return tuple(self._display.render()) or None

    def close_extras(self, **_: Any) -> None:
        self._display.close()

    def _begun(self, observations: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        suite = self._episodes.tasks.suite
        self._texts = (self._own_texts if suite is self.suite else np.array(suite.texts, object))[self._episodes.index]
        self._texts.flags.writeable = False
        return observations, self._info(states)

    def _info(self, states: np.ndarray) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return {"spec": self._texts, "_spec": self._all, "state": states, "_state": self._all}
