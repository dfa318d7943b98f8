"""From the arrow keys to actions. A tap is one step, so that there is time to think; held keys repeat."""

import math

import numpy as np

from stl_gym.rendering.canvas import pygame
from stl_gym.world.world import World

ARROWS = {pygame.K_RIGHT: (1, 0), pygame.K_LEFT: (-1, 0), pygame.K_UP: (0, 1), pygame.K_DOWN: (0, -1)}

_CHORD_SECONDS = 0.09  # keys that go down within this time make one step together
_REPEAT_SECONDS = 0.45
_GENTLE = 1 / 3


class Steering:
    """Turns arrow keys into ``(controls,)`` actions in [-1, 1] for the world's vehicle. ``now`` is in seconds."""

    def __init__(self, world: World) -> None:
        self._rest = world.vehicle.rest_action
        # A vehicle with a heading has its speed first and its turn second. Others move along x, then along y.
        self._order = slice(None, None, 1 if world.vehicle.heading is None else -1)
        # Yaw runs anticlockwise, and the right arrow should still turn right.
        self._signs = np.array([-1 if "yaw" in world.dynamics.states else 1, 1])
        sideways, upwards = [*world.dynamics.controls, "nothing"][:2][self._order]
        self.legend = f"↑↓ {upwards}, ←→ {sideways}"
        self.release_all()

    def release_all(self) -> None:
        """Forget the keys that are held."""
        self._held, self._has_new_key, self._gentle, self._due = set[int](), False, False, math.inf

    def press(self, key: int, gentle: bool, now: float) -> None:
        """Note that an arrow ``key`` went down. ``gentle`` scales the action to a third."""
        if not self._has_new_key:
            self._due = now + _CHORD_SECONDS
        self._held.add(key)
        self._has_new_key, self._gentle = True, gentle

    def release(self, key: int, now: float) -> np.ndarray | None:
        """Note that ``key`` went up. Returns the action of a tap too short to have been taken yet, or None."""
        action = self._take(now) if self._has_new_key and key in self._held else None
        self._held.discard(key)
        return action

    def action_due(self, now: float) -> np.ndarray | None:
        """The held keys' action if it is time for a step, or None."""
        return self._take(now) if self._held and now >= self._due else None

    def _take(self, now: float) -> np.ndarray:
        self._has_new_key, self._due = False, now + _REPEAT_SECONDS
        push = np.zeros(len(self._rest))
        push[:2] = (np.sum([ARROWS[key] for key in self._held], axis=0) * self._signs)[self._order][: len(push)]
        return self._rest + np.abs(push) * (push - self._rest) * (_GENTLE if self._gentle else 1)
