"""An environment's render mode. pygame is imported only when the first frame is wanted."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stl_gym.envs.episodes import Episodes
from stl_gym.errors import require_known
from stl_gym.rendering.style import FRAMES_PER_SECOND
from stl_gym.world.diagnosis import find_failure

if TYPE_CHECKING:
    from stl_gym.rendering.frames import Renderer

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": FRAMES_PER_SECOND}


class Display:
    """Draws ``episodes`` in a render ``mode``: ``"human"``, ``"rgb_array"`` or None."""

    def __init__(self, episodes: Episodes, mode: str | None) -> None:
        if mode is not None:
            require_known("render mode", mode, METADATA["render_modes"])
        self.episodes, self.mode = episodes, mode
        self._renderer: Renderer | None = None

    def render(self) -> list[np.ndarray]:
        """A frame ``(height, width, 3)`` of each episode; or none, after showing the first episode in the window."""
        if self.mode is None:
            return []
        from stl_gym.rendering.frames import Outcome, Renderer

        episodes, traces = self.episodes, self.episodes.traces()
        if self._renderer is None:
            self._renderer = Renderer(episodes.world)
        frames, scores = [], episodes.outcome
        for place in np.ndindex(episodes.shape):
            formula, outcome = episodes.tasks.suite[int(episodes.index[place])], None
            if scores is not None:
                actions = None if episodes.actions is None else episodes.actions[place]
                failure = find_failure(formula, episodes.world, traces[place], episodes.suite.rules, actions)
                outcome = Outcome(float(scores.robustness[place]), bool(scores.satisfied[place]), failure)
            scene = formula, traces[place], outcome
            if self.mode == "human":
                self._renderer.show(*scene)
                break
            frames.append(self._renderer.frame(*scene))
        return frames

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._renderer is not None:
            self._renderer.close()
