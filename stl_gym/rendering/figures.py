"""Still pictures with Matplotlib. Nothing here touches pyplot, a GUI back end or global settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.patheffects import withStroke
from matplotlib.transforms import offset_copy

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, replacing
from stl_gym.logic.formula import Formula
from stl_gym.rendering import style
from stl_gym.rendering.floor_artists import draw_body, draw_route, draw_walls
from stl_gym.rendering.scene import Area, Drawing, Scene, Series, as_list, failure_text
from stl_gym.rendering.text import fit_title, score_text, shorten
from stl_gym.rendering.view import View, axes_of, positions, view_of
from stl_gym.world.trajectory import Trajectory
from stl_gym.world.world import World, WorldLike

_POINTS_PER_PIXEL = 0.72  # the style's sizes are pixels at 100 to the inch
_MAP_INCHES = 5.0
_LONGEST_LABEL = 40  # characters
_MOST_FAILURES = 400  # trajectories that are explained, at a millisecond or so each
_MOST_SWEPT = 10  # trajectories of one label that show the floor which they cover
_HATCH = "////"
# Without their dates, the same figure gives the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
# Users' text is never mathematics or TeX, whatever signs it holds.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 4.2), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes in the project's style, as from `pyplot.subplots`, which takes the ``options``.

    ``size`` is the width and the height in inches.
    """
    figure = Figure(figsize=size, layout="constrained", facecolor=style.PAPER)
    FigureCanvasAgg(figure)
    axes = figure.subplots(rows, columns, **options)
    for ax in figure.axes:
        _style_axes(ax)
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=style.SERIES_COLOURS)
    return figure, axes


def save_figure(figure: Figure | Axes, path: PathLike) -> None:
    """Write a figure, or the figure that holds an axis, as PNG, PDF or SVG by the path's suffix."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise StlGymError(f"Cannot save a figure as {str(path)!r}. The name must end in .png, .pdf or .svg.")
    whole = _figure_of(figure)
    with replacing(path) as partial:
        whole.savefig(partial, format=kind, dpi=160, bbox_inches="tight", metadata=_METADATA[kind])


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any) -> Legend:
    """Add and return a legend, with the ``options`` of `Axes.legend`.

    The ``labels`` stay as written; Matplotlib would read `$` as mathematics and may drop `_name`.
    """
    options = {"frameon": False, "fontsize": 9, "labelcolor": style.INK, **options}
    legend = ax.legend(handles, ["?"] * len(labels), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    return legend


def plot(trajectories: Series | Mapping[str, Series], ax: Axes | None = None) -> Axes:
    """Draw trajectories on their world's map, and return the axis.

    Give one trajectory, several, or a mapping from a label, such as an agent's name, to either.
    Each label gets a colour, a marker and its mean robustness in the legend.
    """
    given = trajectories if isinstance(trajectories, Mapping) else {"": trajectories}
    series = {str(label): as_list(group) for label, group in given.items()}
    everything = as_list(series)
    world, formulas = everything[0].world, list(dict.fromkeys(each.formula for each in everything))
    if any(trajectory.world != world for trajectory in everything):
        raise StlGymError("These trajectories are from different worlds. Plot each world on its own axis.")
    visited = np.concatenate([positions(world, world.vehicle.check_state(each.states)) for each in everything])
    view, beside = view_of(world, visited), ax is None
    ax = _map_axis(view) if ax is None else ax
    title = str(formulas[0]) if len(formulas) == 1 else f"{len(formulas)} specifications"
    failures = [failure for each in everything[:_MOST_FAILURES] if (failure := each.failure) and failure.place]
    # Where a single trajectory fails, the shapes that move are also shown at that time.
    moments = [((x.step or 0) + (x.crossed is not None) / 2) * world.dt for x in failures if len(failures) == 1]
    looks, zoom = _draw_world(ax, world, view, formulas, title, moments)
    handles = [_draw_series(ax, group, index, zoom) for index, group in enumerate(series.values())]
    labels = [_summary(label, group) for label, group in series.items()]
    for is_collision, marker, size, verb in ((False, "X", 11, "fails"), (True, "*", 16, "collides")):
        if marked := [failure for failure in failures if bool(failure.collision) == is_collision]:
            look: dict[str, Any] = {"marker": marker, "ms": size * zoom, "color": style.BAD, "mec": style.PAPER}
            handles += ax.plot(*np.array([failure.place for failure in marked]).T, zorder=4, ls="none", **look)
            labels.append(failure_text(marked[0], world) if len(marked) == 1 else f"where it {verb}")
    _draw_legend(ax, handles, labels, looks, zoom, beside)
    return ax


def plot_world(world: WorldLike, ax: Axes | None = None) -> Axes:
    """Draw a world's map with no trajectory, on ``ax`` or in a new figure, and return the axis."""
    world = World.load(world)
    view, beside = view_of(world), ax is None
    ax = _map_axis(view) if ax is None else ax
    looks, zoom = _draw_world(ax, world, view, [], world.name, [])
    if world.radius:
        draw_body(ax, world, world.middle_start[None], None)
    named = [look._replace(meaning="region") if look is style.PLAIN else look for look in looks]
    _draw_legend(ax, [], [], named, zoom, beside)
    return ax


def _draw_world(
    ax: Axes, world: World, view: View, formulas: list[Formula], title: str, moments: list[float]
) -> tuple[list[style.Look], float]:
    """Draw all but the trajectories. Returns the looks for the legend, and the factor on the size of type."""
    _frame_map(ax, view)
    scale = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi * 100 / view.size[0]
    # A small panel is the same picture in smaller type, down to what can still be read.
    zoom = float(np.clip(scale * view.size.max() / 400, 0.65, 1))
    drawing, points = Scene(world, view, scale / zoom).drawing(formulas), _POINTS_PER_PIXEL * zoom
    _draw_map(ax, drawing, points)
    draw_walls(ax, drawing.walls, points)
    for mover in drawing.movers:
        draw_route(ax, mover, points, moments)
    lines, size = fit_title(title, max(scale / zoom * view.size[0], 300))
    ax.set_title("\n".join(lines), fontsize=size * points * 0.95, color=style.INK, pad=9, **LITERAL)
    return drawing.legend, zoom


def _figure_of(part: Any) -> Figure:
    return part if isinstance(part, Figure) else _figure_of(part.figure)


def _style_axes(ax: Axes) -> None:
    ax.set_facecolor(style.PAPER)
    ax.set_axisbelow(True)
    ax.grid(True, color=style.GRID, linewidth=0.8)
    ax.spines[:].set_color(style.BORDER)
    ax.tick_params(which="both", color=style.BORDER, labelcolor=style.MUTED, labelsize=8.5)
    for text in (ax.xaxis.label, ax.yaxis.label, ax.title):
        text.set(color=style.INK, **LITERAL)


def _map_axis(view: View) -> Axes:
    """An axis of the view's shape, placed by hand so that labels are laid out at their final scale."""
    width, height = view.size / view.size.max() * _MAP_INCHES
    figure, ax = new_figure(size=(width + 3.9, height + 1.4))
    figure.set_layout_engine("none")
    across, up = figure.get_size_inches()
    ax.set_position((0.75 / across, 0.6 / up, width / across, height / up))
    return ax


def _frame_map(ax: Axes, view: View) -> None:
    _style_axes(ax)
    ax.spines[:].set_visible(True)
    for axis, (title, ticks, labels) in zip((ax.xaxis, ax.yaxis), axes_of(view), strict=True):
        axis.set_ticks(ticks, labels)
        axis.set_label_text(title, color=style.MUTED, fontsize=9)
    ax.set(xlim=(view.left, view.right), ylim=(view.bottom, view.top), aspect="equal")


def _draw_map(ax: Axes, drawing: Drawing, points: float) -> None:
    for outline, look in drawing.areas + [Area(mover.at(0), mover.look) for mover in drawing.movers]:
        if look.fill:
            ax.add_patch(Polygon(outline, facecolor=look.fill, linewidth=0, zorder=1))
        if look.hatch:
            ax.add_patch(Polygon(outline, fill=False, color=look.hatch, hatch=_HATCH, lw=0, zorder=1.1))
        ax.add_patch(Polygon(outline, fill=False, color=look.edge, lw=look.edge_width * points, zorder=1.2))
    for label in drawing.labels:
        ax.text(
            label.centre[0],
            label.centre[1],
            label.text,
            color=label.colour,
            fontsize=style.LABEL_SIZE * points,
            fontweight="bold" if label.bold else "normal",
            rotation=90 * label.turned,
            ha="center",
            va="center",
            bbox={"facecolor": label.ground, "linewidth": 0, "pad": 0.6} if label.hatched else None,
            # Goals' labels lie where trajectories gather, so they go on top, unless a patch would hide one.
            zorder=2.5 if label.bold and not label.hatched else 1.3,
            path_effects=[withStroke(linewidth=2, foreground=label.ground)] if label.bold else [],
            clip_on=True,
            **LITERAL,
        )


def _draw_series(ax: Axes, group: list[Trajectory], index: int, zoom: float) -> Line2D:
    """Draw one label's trajectories, each with a large last marker, and return a handle for the legend."""
    colour, marker = style.series_style(index)
    look: dict[str, Any] = {"color": colour, "marker": marker, "mec": style.PAPER, "mew": 0.5 * zoom}
    weight = zoom * (1.0 if len(group) <= 3 else 0.7)
    world = group[0].world
    size = 0.6 if world.radius else 1.0  # full markers would hide a small vehicle
    for trajectory in group:
        if world.radius or "yaw" in world.dynamics.states:
            draw_body(ax, world, trajectory.states, colour if len(group) <= _MOST_SWEPT else None)
        x, y = positions(trajectory.world, trajectory.states).T
        every = max(1, len(x) // 30)  # denser markers would hide the line
        alpha = 1.0 if len(group) == 1 else 0.75
        ax.plot(x, y, lw=1.6 * weight, ms=5.5 * weight * size, markevery=every, alpha=alpha, **look)
        end = np.clip(x[-1], *ax.get_xlim()), np.clip(y[-1], *ax.get_ylim())
        # An end beyond the view is a hollow marker on its edge.
        hollow: dict[str, Any] = {} if end == (x[-1], y[-1]) else {"mfc": style.PAPER, "mec": colour, "mew": 1.5}
        ax.plot(*end, ms=9 * weight * size, zorder=3, clip_on=False, **look | hollow)
    return Line2D([], [], lw=1.6, ms=7 * zoom, **look)


def _summary(label: str, group: list[Trajectory]) -> str:
    score = f"robustness {score_text(float(np.mean([trajectory.robustness for trajectory in group])))}"
    satisfied = sum(bool(trajectory.satisfied) for trajectory in group)
    if len(group) > 1:
        result = f"mean {score}, {satisfied}/{len(group)} satisfied"
    else:
        result = f"{score}, {'satisfied' if satisfied else 'not satisfied'}"
    return f"{shorten(label, _LONGEST_LABEL)}\n{result}" if label else result


def _draw_legend(
    ax: Axes, lines: list[Line2D], labels: list[str], looks: list[style.Look], zoom: float, beside: bool
) -> None:
    """Outside the map, where it hides nothing: beside it, or under a panel that may have neighbours."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
    if not beside:
        lowered = offset_copy(ax.transAxes, _figure_of(ax), y=-34, units="points")
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": lowered, "ncols": 2}
    swatches: list[Any] = []
    for look in looks:
        ground = Patch(facecolor=look.fill or "none", edgecolor=look.hatch, hatch=look.hatch and _HATCH, lw=0)
        swatches.append((ground, Patch(fill=False, color=look.edge, lw=look.edge_width * _POINTS_PER_PIXEL)))
    add_legend(
        ax,
        [*lines, *swatches],
        [*labels, *(look.meaning for look in looks)],
        borderaxespad=0,
        labelspacing=0.8 if beside else 0.4,
        handleheight=1.1,
        fontsize=9 * max(zoom, 0.8),
        **place,
    )
