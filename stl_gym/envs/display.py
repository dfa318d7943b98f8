"""An environment's render mode. pygame is imported only when the first frame is wanted."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stl_gym.envs.episodes import Episodes
from stl_gym.envs.rendering.style import FRAMES_PER_SECOND
from stl_gym.errors import require_known

if TYPE_CHECKING:
    from stl_gym.envs.rendering.frames import Renderer

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": FRAMES_PER_SECOND}


class Display:
    def __init__(self, episodes: Episodes, mode: str | None) -> None:
        if mode is not None:
            require_known("render mode", mode, METADATA["render_modes"])
        self.episodes, self.mode = episodes, mode
        self._renderer: Renderer | None = None

    def render(self, episode: int = 0) -> np.ndarray | None:
        if self.mode is None:
            return None
        episodes = self.episodes
        episodes.require_started()
        if self._renderer is None:
            from stl_gym.envs.rendering.frames import Renderer

            self._renderer = Renderer(episodes.world)
        states = episodes.history.reshape(episodes.horizon + 1, len(episodes.index), -1)[: episodes.t + 1, episode]
        formula, scores = episodes.tasks.suite[episodes.index[episode]], episodes.outcome
        outcome = scores and (float(scores.robustness.flat[episode]), bool(scores.satisfied.flat[episode]))
        if self.mode == "rgb_array":
            return self._renderer.frame(formula, states, outcome)
        self._renderer.show(formula, states, outcome)
        return None

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
