"""A trace's signals, and the robustness of each subformula over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from stl_gym.logic.analysis.explanation import Reason, Timeline
from stl_gym.rendering import style
from stl_gym.rendering.figures import LITERAL, new_figure
from stl_gym.rendering.text import score_text, shorten
from stl_gym.traces.trace import Trace

MOST_SUBFORMULAS = 12
_MOST_SIGNALS = 6
_MOST_POINTS = 4000
_MOST_MARKERS = 120
_LONGEST_TITLE = 110  # characters
_DECIDING = {"marker": "o", "ms": 7.5, "mfc": style.PAPER, "mec": style.INK, "mew": 1.5, "ls": "none"}
_UNJUDGED = {"color": style.BORDER, "alpha": 0.3, "linewidth": 0}


def plot_signals(
    trace: Trace, timelines: Sequence[Timeline], reasons: Sequence[Reason], judged: tuple[int, int]
) -> Figure:
    """A panel for each signal, then one for each subformula."""
    signals, end = trace.signals[:_MOST_SIGNALS], len(trace.states) - 1
    panels = len(signals) + len(timelines)
    figure, grid = new_figure(panels, size=(9, 1.1 + 1.05 * panels), sharex=True, squeeze=False)
    axes = list(grid[:, 0])
    for ax, name, values in zip(axes, signals, trace.states.T, strict=False):
        _draw_line(ax, 0, values, style.TRAIL, f"signal {name}")
        ax.axvline(reasons[-1].step, color=style.INK, linewidth=0.8, linestyle=":")
    for ax, timeline in zip(axes[len(signals) :], timelines, strict=True):
        _draw_timeline(ax, timeline, [reason.step for reason in reasons if reason.subformula is timeline.subformula])
    unjudged = [span for span in ((-0.5, judged[0] - 0.5), (judged[1] + 0.5, end + 0.5)) if span[0] < span[1]]
    for ax in axes:
        for span in unjudged:
            ax.axvspan(*span, **_UNJUDGED)
    axes[-1].set(xlabel="step", xlim=(-0.5 - end / 80, end + 0.5 + end / 80))
    axes[-1].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    verdict = "Satisfied" if reasons[0].satisfied else "Not satisfied"
    colour = style.GOOD if reasons[0].satisfied else style.BAD
    figure.suptitle(f"{verdict}: robustness {score_text(reasons[0].robustness)}", color=colour, fontweight="bold")
    keys = [
        Patch(color=style.GOOD, alpha=0.3, linewidth=0, label="holds"),
        Patch(color=style.BAD, alpha=0.3, linewidth=0, label="fails"),
        Line2D([], [], label="decides the verdict", **_DECIDING),  # type: ignore[arg-type]
        *([Patch(label="not judged", **_UNJUDGED)] if unjudged else []),  # type: ignore[arg-type]
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def _draw_timeline(ax: Axes, timeline: Timeline, deciding: Sequence[int]) -> None:
    subformula, first, robustness, _ = timeline
    finite = np.isfinite(robustness)
    edge = 1.3 * (np.abs(robustness[finite]).max(initial=0) or 1)
    note = "" if finite.all() else "   (infinite at the triangles)"
    values = robustness.clip(-edge, edge)
    steps, shown = _draw_line(ax, first, values, style.INK, str(subformula), note)
    for side, colour, marker in ((1, style.GOOD, "^"), (-1, style.BAD, "v")):
        ax.fill_between(steps, shown, where=side * shown > 0, interpolate=True, color=colour, alpha=0.3, linewidth=0)
        ax.plot(steps[shown == side * edge], shown[shown == side * edge], marker, color=colour, markersize=5)
    ax.axhline(0, color=style.MUTED, linewidth=0.8)
    for step in deciding:
        ax.plot(step, values[step - first], clip_on=False, **_DECIDING)  # type: ignore[arg-type]


def _draw_line(
    ax: Axes, first: int, values: np.ndarray, colour: str, title: str, note: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    kept = _extremes(values)
    marker = "." if len(kept) <= _MOST_MARKERS else None
    ax.plot(first + kept, values[kept], color=colour, linewidth=1.1 if marker else 0.7, marker=marker, markersize=4)
    ax.set_title(shorten(title, _LONGEST_TITLE) + note, loc="left", fontsize=9, pad=3, color=style.INK, **LITERAL)
    ax.margins(y=0.15)
    return first + kept, values[kept]


def _extremes(values: np.ndarray) -> np.ndarray:
    """The positions to draw: in a long trace, the least and the greatest of each stretch, so that no spike is lost."""
    width = -(-2 * len(values) // _MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(0, len(values), width)
    return np.unique([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])
