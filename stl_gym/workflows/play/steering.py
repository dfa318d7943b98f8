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
    def __init__(self, world: World) -> None:
        self._rest = world.vehicle.rest_action
        # A vehicle with a heading has its speed first and its turn second. Others move along x, then along y.
        self._order = slice(None, None, 1 if world.vehicle.heading is None else -1)
        sideways, upwards = [*world.dynamics.controls, "nothing"][:2][self._order]
        self.legend = f"↑↓ {upwards}, ←→ {sideways}"
        self.let_go()

    def let_go(self) -> None:
        self._held, self._is_fresh, self._gentle, self._due = set[int](), False, False, math.inf

    def press(self, key: int, gentle: bool, now: float) -> None:
        if not self._is_fresh:
            self._due = now + _CHORD_SECONDS
        self._held.add(key)
        self._is_fresh, self._gentle = True, gentle

    def release(self, key: int, now: float) -> np.ndarray | None:
        """The action of a tap that was too short to have been taken yet."""
        action = self._take(now) if self._is_fresh and key in self._held else None
        self._held.discard(key)
        return action

    def action_due(self, now: float) -> np.ndarray | None:
        return self._take(now) if self._held and now >= self._due else None

    def _take(self, now: float) -> np.ndarray:
        self._is_fresh, self._due = False, now + _REPEAT_SECONDS
        push = np.zeros(len(self._rest))
        push[:2] = np.sum([ARROWS[key] for key in self._held], axis=0)[self._order][: len(push)]
        return self._rest + np.abs(push) * (push - self._rest) * (_GENTLE if self._gentle else 1)
