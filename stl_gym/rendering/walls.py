"""What cannot be driven through, in forms that both Matplotlib and pygame can draw."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from stl_gym.rendering import style
from stl_gym.rendering.view import View
from stl_gym.world.world import World


class Walls(NamedTuple):
    """The obstacles that stand still, the limits on the position, and the occupancy map of a ``world``."""

    world: World
    view: View

    @property
    def outlines(self) -> list[np.ndarray]:
        """The corners ``(corners, 2)`` of each obstacle."""
        return [shape.outline() for shape in self.world.obstacles.values() if not shape.path]

    @property
    def looks(self) -> list[style.Look]:
        """Those that the legend needs."""
        has_outside = self.world.map or self.world.limits.keys() & {"x", "y"}
        return [style.WALL] * bool(self.outlines or self.world.map) + [style.OUTSIDE] * bool(has_outside)

    def image(self, width: int) -> Image.Image | None:
        """The view as an RGBA image of ``width`` pixels that is clear where the floor is free; None if all of it is.

        A pixel is blocked if any cell in it is, so a thin wall shows however large the map.
        """
        if style.OUTSIDE not in self.looks:
            return None
        grid, (left, right, bottom, top) = self.world.map, self.view
        height = max(round(width * (top - bottom) / (right - left)), 1)
        across, up = np.linspace(left, right, width + 1), np.linspace(bottom, top, height + 1)
        kinds, bounds = np.zeros((height, width), np.uint8), [self.world.state_limits[self.world.position].ravel()]
        if grid:
            rows = _pooled(grid.blocked, (up - grid.origin[1]) / grid.resolution, axis=0)
            kinds[_pooled(rows, (across - grid.origin[0]) / grid.resolution, axis=1)] = 1
            bounds.append(np.array(grid.extent))
        for x_from, x_to, y_from, y_to in bounds:
            kinds[:, (across[1:] <= x_from) | (across[:-1] >= x_to)] = 2
            kinds[(up[1:] <= y_from) | (up[:-1] >= y_to)] = 2
        image = Image.fromarray(kinds[::-1].copy())
        colours = style.PAPER + "00", f"{style.WALL.fill}ff", f"{style.OUTSIDE.fill}ff"
        image.putpalette([part for colour in colours for part in ImageColor.getrgb(colour)], "RGBA")
        return image.convert("RGBA")


def _pooled(blocked: np.ndarray, edges: np.ndarray, axis: int) -> np.ndarray:
    """Whether any cell is blocked between each two ``edges``, which are measured in cells."""
    firsts = np.floor(edges).clip(0, blocked.shape[axis] - 1).astype(int)
    return np.logical_or.reduceat(blocked, firsts, axis).take(range(len(edges) - 1), axis)
