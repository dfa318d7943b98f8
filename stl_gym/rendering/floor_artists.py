"""Matplotlib's artists for walls, the routes of shapes that move, and the vehicle's body."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle, PathPatch, Polygon
from matplotlib.path import Path

from stl_gym.rendering import style
from stl_gym.rendering.scene import Mover
from stl_gym.rendering.text import seconds_text
from stl_gym.rendering.view import positions
from stl_gym.rendering.walls import Walls
from stl_gym.world.world import World

_IMAGE_SIZE = 800  # pixels along the view's longer side: as many as a saved figure has
_MOST_TIMES = 6  # written along one route


def draw_walls(ax: Axes, walls: Walls, points: float) -> None:
    """Draw ``walls``, with ``points`` to a pixel of the style."""
    if image := walls.image(round(_IMAGE_SIZE * walls.view.size[0] / walls.view.size.max())):
        ax.imshow(np.asarray(image), extent=walls.view, interpolation="antialiased", zorder=1.25)
    if outlines := walls.outlines:
        look: dict[str, Any] = {"facecolor": style.WALL.fill, "edgecolor": style.WALL.edge, "linewidth": points}
        ax.add_collection(PolyCollection(outlines, zorder=1.25, **look), autolim=False)


def draw_route(ax: Axes, mover: Mover, points: float, moments: Sequence[float]) -> None:
    """Draw where a shape goes and when, with its outline at the route's end and at the ``moments``, in seconds."""
    colour, (times, places) = mover.look.edge, mover.route
    dashed: dict[str, Any] = {"color": colour, "lw": 1.2 * points, "ls": (0, (3, 2)), "zorder": 1.28}
    ax.plot(*places.T, marker="o", ms=3 * points, **dashed)
    for seconds in (times[-1], *moments):
        ax.add_patch(Polygon(mover.at(seconds), fill=False, **dashed))
    # A route may come back to a place, which then shows its first time.
    firsts = np.sort(np.unique(places, axis=0, return_index=True)[1])[1:]
    text: dict[str, Any] = {"color": mover.look.text, "fontsize": 9 * points, "va": "center", "zorder": 1.3}
    for index in firsts[:: len(firsts) // _MOST_TIMES + 1]:
        beside = mover.at(times[index])[:, 0].max(), places[index, 1]
        ax.annotate(seconds_text(times[index]), beside, (2, 0), textcoords="offset points", **text)


def draw_body(ax: Axes, world: World, states: np.ndarray, sweep: str | None) -> None:
    """Draw the vehicle at its true size and heading at both ends of ``states``, ``(samples, states)``.

    ``sweep`` is a colour for the floor that it covers on the way.
    """
    places = positions(world, states)
    if sweep and world.radius:
        import shapely

        band = shapely.orient_polygons(shapely.LineString(places).buffer(world.radius))
        rings = shapely.get_rings(shapely.get_parts(band))
        path = Path.make_compound_path(*(Path(shapely.get_coordinates(ring), closed=True) for ring in rings))
        ax.add_artist(PathPatch(path, facecolor=sweep, alpha=0.18, lw=0, zorder=1.9))
    for step in (0, -1):
        ax.add_artist(Circle(places[step], world.radius, facecolor="none", edgecolor=style.INK, lw=0.8, zorder=3.1))
        if world.vehicle.heading is not None:
            bearing = world.vehicle.bearing(states[step, world.vehicle.heading])
            way = np.array([np.sin(bearing), np.cos(bearing)])
            arrow = {"arrowstyle": "<|-", "color": style.INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
            where: dict[str, Any] = {"xy": places[step] + world.radius * way, "xytext": 9 * way, "zorder": 3.1}
            ax.annotate("", textcoords="offset points", arrowprops=arrow | {"mutation_scale": 8}, **where)
