"""A trace's signals, and the robustness of each subformula over time."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from stl_gym.logic.backends.timelines import as_robustness
from stl_gym.rendering import style
from stl_gym.rendering.figures import LITERAL, new_figure
from stl_gym.rendering.text import score_text, shorten
from stl_gym.traces.trace import Trace

MOST_SUBFORMULAS = 12
_MOST_SIGNALS = 6
_MOST_LANES = 150
_MOST_POINTS = 4000
_MOST_MARKERS = 120
_LONGEST_TITLE = 110  # characters
_ELAPSED = "seconds after the first row"
_DECIDING = {"marker": "o", "ms": 7.5, "mfc": style.PAPER, "mec": style.INK, "mew": 1.5, "ls": "none"}
_UNJUDGED = {"color": style.BORDER, "alpha": 0.3, "linewidth": 0}


class Line(NamedTuple):
    """A subformula's robustness, which holds from each place to the next. Its sign is its verdict."""

    title: str
    places: np.ndarray  # seconds after the first row, or steps
    values: np.ndarray
    deciding: Sequence[tuple[float, float]]  # the place and the value of each mark


class Verdict(NamedTuple):
    name: str | None
    satisfied: bool
    robustness: float
    deciding: float  # the place of the atom that decides
    judged: tuple[float, float]
    stretches: np.ndarray  # (violations, 2)


class Lane(NamedTuple):
    """One requirement on one trace. If it could not be judged, it has no robustness and no stretches."""

    label: str
    robustness: float | None
    stretches: np.ndarray | None  # (violations, 2)
    length: float
    is_timed: bool


def plot_signals(trace: Trace, lines: Sequence[Line], verdict: Verdict) -> Figure:
    """A panel for each signal, then one for each subformula."""
    signals, places, clock = trace.signals[:_MOST_SIGNALS], trace.places, trace.timer
    panels, end = len(signals) + len(lines), float(places[-1])
    figure, grid = new_figure(panels, size=(9, 1.1 + 1.05 * panels), sharex=True, squeeze=False)
    axes, is_held = list(grid[:, 0]), clock is not None
    # The axis shows the log's own numbers where those are seconds, and short enough to read.
    origin = float(clock.origin) if clock and clock.unit == "s" and clock.source != "dates" else 0.0
    origin = origin if abs(origin) < 1e6 else 0.0
    for ax, name, values in zip(axes, signals, trace.states.T, strict=False):
        _draw_line(ax, origin + places, values, is_held or name in trace.labels, style.TRAIL, f"signal {name}")
        if 0 < len(labels := trace.labels.get(name, ())) <= 6:
            ax.set_yticks(range(len(labels)), [shorten(label, 16) for label in labels], **LITERAL)
        ax.axvline(origin + verdict.deciding, color=style.INK, linewidth=0.8, linestyle=":")
        ax.set_ylim(ax.get_ylim())
        _shade(ax, origin + verdict.stretches, end, (0, 1), alpha=0.18, transform=ax.get_xaxis_transform())
    for ax, line in zip(axes[len(signals) :], lines, strict=True):
        _draw_timeline(ax, line, origin, is_held)
    half = 0 if is_held else 0.5
    unjudged = [(a, b) for a, b in ((-half, verdict.judged[0] - half), (verdict.judged[1] + half, end + half)) if a < b]
    for ax in axes:
        for first, last in unjudged:
            ax.axvspan(origin + first, origin + last, **_UNJUDGED)
    margin = half + (end / 80 or 0.5)
    axes[-1].set_xlim(origin - margin, origin + end + margin)
    _label_time(axes[-1], is_held, "time (s)" if origin or not clock or clock.origin == 0 else _ELAPSED)
    title = f"{'Satisfied' if verdict.satisfied else 'Not satisfied'}: robustness {score_text(verdict.robustness)}"
    title = f"{shorten(verdict.name, 40)}: {title}" if verdict.name else title
    figure.suptitle(title, color=style.GOOD if verdict.satisfied else style.BAD, fontweight="bold", **LITERAL)
    keys = [
        Patch(color=style.GOOD, alpha=0.3, linewidth=0, label="holds"),
        Patch(color=style.BAD, alpha=0.3, linewidth=0, label="fails"),
        Line2D([], [], label="decides the verdict", **_DECIDING),  # type: ignore[arg-type]
        *([Patch(label="not judged", **_UNJUDGED)] if unjudged else []),  # type: ignore[arg-type]
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def plot_lanes(traces: Mapping[str, Sequence[Lane]]) -> Figure:
    """A panel for each trace, with a lane for each requirement. Of too many, those with violations are kept."""
    most = max(_MOST_LANES // (2 + max(map(len, traces.values()))), 1)
    kept = sorted(traces, key=lambda name: not any(np.size(x.stretches) > 1 for x in traces[name]))[:most]  # type: ignore[arg-type]
    shown = {name: lanes[:_MOST_LANES] for name, lanes in traces.items() if name in kept}
    heights = [len(lanes) for lanes in shown.values()]
    size = 9, 0.7 + 0.28 * sum(heights) + 0.8 * len(shown)
    figure, grid = new_figure(len(shown), size=size, squeeze=False, height_ratios=heights)
    for ax, (name, lanes) in zip(grid[:, 0], shown.items(), strict=True):
        end = max(lane.length for lane in lanes) or 1
        for row, lane in enumerate(lanes):
            colour = style.BORDER if lane.stretches is None else style.GOOD
            ax.barh(row, end, 0.7, color=colour, alpha=0.3, linewidth=0)
            if lane.stretches is not None:
                _shade(ax, lane.stretches, end, (row - 0.35, 0.7))
            score = "error" if lane.robustness is None else score_text(lane.robustness)
            ax.text(1.01, row, score, transform=ax.get_yaxis_transform(), va="center", fontsize=9, color=style.INK)
        ax.set_yticks(range(len(lanes)), [shorten(lane.label, 40) for lane in lanes], **LITERAL)
        ax.set(xlim=(0, end * 1.005), ylim=(len(lanes) - 0.5, -0.5))
        ax.grid(False)
        ax.set_title(shorten(name, _LONGEST_TITLE), loc="left", fontsize=10, color=style.INK, **LITERAL)
        ax.set_title("robustness", loc="right", x=1.1, fontsize=8, color=style.MUTED)
        _label_time(ax, any(lane.is_timed for lane in lanes), _ELAPSED)
        ax.xaxis.set_visible(any(lane.stretches is not None for lane in lanes))
    if len(shown) < len(traces):
        figure.suptitle(f"{len(shown)} of {len(traces)} traces")
    looks = (style.GOOD, 0.3, "no violation"), (style.BAD, 1, "violated"), (style.BORDER, 0.3, "not judged")
    keys = [Patch(color=colour, alpha=alpha, linewidth=0, label=label) for colour, alpha, label in looks]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _label_time(ax: Axes, is_timed: bool, label: str) -> None:
    ax.set_xlabel(label if is_timed else "step")
    if not is_timed:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def _shade(ax: Axes, stretches: np.ndarray, length: float, heights: tuple[float, float], **look: Any) -> None:
    """Mark violations. The shortest stays visible, and those too close to tell apart are joined."""
    if len(stretches):
        least = (length or 1) / 400
        starts, ends = stretches[:, 0], np.maximum(stretches[:, 1], stretches[:, 0] + least)
        begins = np.flatnonzero(np.append(True, starts[1:] > ends[:-1]))
        bars = zip(starts[begins], np.maximum.reduceat(ends, begins) - starts[begins], strict=True)
        ax.broken_barh(list(bars), heights, color=style.BAD, linewidth=0, **look)


def _draw_timeline(ax: Axes, line: Line, origin: float, is_held: bool) -> None:
    line = line._replace(values=as_robustness(line.values))
    finite = np.isfinite(line.values)
    edge = 1.3 * (np.abs(line.values[finite]).max(initial=0) or 1)
    note = "" if finite.all() or not finite.any() else "   (infinite at the triangles)"
    places, shown = _draw_line(
        ax, origin + line.places, line.values.clip(-edge, edge), is_held, style.INK, line.title, note
    )
    for side, colour, marker in ((1, style.GOOD, "^"), (-1, style.BAD, "v")):
        fill: dict[str, Any] = {"step": "post"} if is_held else {"where": side * shown > 0, "interpolate": True}
        ax.fill_between(
            places, side * (side * shown).clip(0) if is_held else shown, color=colour, alpha=0.3, linewidth=0, **fill
        )
        if note:
            ax.plot(places[shown == side * edge], shown[shown == side * edge], marker, color=colour, markersize=5)
    if not finite.any():  # only truth values and text decide it
        ax.set_yticks([-edge, edge], ["false", "true"])
    ax.axhline(0, color=style.MUTED, linewidth=0.8)
    for place, value in line.deciding:
        ax.plot(origin + place, np.clip(value, -edge, edge), clip_on=False, **_DECIDING)  # type: ignore[arg-type]


def _draw_line(
    ax: Axes, places: np.ndarray, values: np.ndarray, is_held: bool, colour: str, title: str, note: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    kept = np.union1d(_extremes(values), [0, len(values) - 1])
    marker = "." if len(kept) <= _MOST_MARKERS else None
    look: dict[str, Any] = {"linewidth": 1.1 if marker else 0.7, "drawstyle": "steps-post" if is_held else "default"}
    ax.plot(places[kept], values[kept], color=colour, marker=marker, markersize=4, **look)
    ax.set_title(shorten(title, _LONGEST_TITLE) + note, loc="left", fontsize=9, pad=3, color=style.INK, **LITERAL)
    ax.margins(y=0.15)
    return places[kept], values[kept]


def _extremes(values: np.ndarray) -> np.ndarray:
    """The positions to draw: in a long trace, the least and the greatest of each stretch, so that no spike is lost."""
    width = -(-2 * len(values) // _MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(0, len(values), width)
    return np.unique([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])
