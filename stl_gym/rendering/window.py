"""Showing frames on the screen at a steady pace."""

import time
from weakref import WeakSet

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.rendering.canvas import pygame, surface_on
from stl_gym.rendering.style import FRAMES_PER_SECOND

# pygame has one window for the whole process, so it stays open until its last user leaves.
_users: WeakSet["Window"] = WeakSet()


class Window:
    """Opens on the first frame. Once the user closes it, frames are dropped until `close` is called."""

    def __init__(self) -> None:
        self.dismissed = False
        self._due = 0.0

    def show(self, frame: np.ndarray) -> None:
        """Display a uint8 ``(height, width, 3)`` frame, once the previous one has had its time."""
        if self.dismissed:
            return
        picture = surface_on(frame)
        screen = open_screen(picture.get_size())
        _users.add(self)
        time.sleep(max(0.0, self._due - time.monotonic()))
        self._due = time.monotonic() + 1 / FRAMES_PER_SECOND
        screen.blit(picture, (0, 0))
        pygame.display.flip()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            for user in list(_users):
                user.close()
                user.dismissed = True

    def close(self) -> None:
        """Stop using the window, which closes if no other `Window` uses it."""
        self.dismissed = False
        if self in _users:
            _users.remove(self)
            if not _users:
                pygame.display.quit()


def open_screen(size: tuple[int, int]) -> pygame.Surface:
    """The display surface, of ``size`` pixels. It is reopened if another library closed or resized it."""
    try:
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            pygame.display.set_caption("stl-gym")
            screen = pygame.display.set_mode(size)
    except pygame.error as error:
        raise StlGymError(f'Cannot open a window: {error}. Use render_mode="rgb_array" or a GIF.') from None
    return screen
