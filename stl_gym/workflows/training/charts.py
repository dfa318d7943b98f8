"""Charts of learning and of results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stl_gym.agents.evaluation import Evaluation
from stl_gym.agents.run_folder import RunFolder
from stl_gym.rendering.animation import save_gif
from stl_gym.rendering.figures import LITERAL, add_legend, new_figure, save_figure
from stl_gym.rendering.style import series_style
from stl_gym.rendering.text import shorten

Log = Sequence[Mapping[str, float]]

_EPISODES_IN_GIF = 6
_MOST_FAMILIES = 12
_TITLES = {
    "steps": "environment steps",
    "seconds": "seconds, with planning and embedding",
    "mean_robustness": "mean exact robustness",
    "satisfied": "share satisfied",
}


def draw_run(folder: RunFolder, evaluation: Evaluation, log: Log) -> None:
    """The learning curve, and a GIF of one episode from each of the first few families."""
    figure, axes = new_figure(1, 2, size=(9, 3.6))
    for ax, (across, up) in zip(axes, [("steps", "mean_robustness"), ("seconds", "satisfied")], strict=True):
        draw_curves(ax, {"": [log]}, across, up)
    figure.suptitle("Learning, on validation starts")
    save_figure(figure, folder.curve)
    families = np.array(evaluation.suite.families)
    members = [np.flatnonzero(families == family) for family in list(dict.fromkeys(families))[:_EPISODES_IN_GIF]]
    save_gif([evaluation.of(int(rows[len(rows) // 2]))[0] for rows in members], folder.gif)


def draw_curves(ax: Axes, logs: Mapping[str, Sequence[Log]], across: str, up: str) -> list[Any]:
    """For each label, the mean over its runs as a line and their range as a band. Returns the lines."""
    lines = []
    for number, runs in enumerate(logs.values()):
        x, y = (np.array([[row[name] for row in log] for log in runs]) for name in (across, up))
        colour, marker = series_style(number)
        every = max(x.shape[1] // 12, 1)
        lines += ax.plot(x.mean(axis=0), y.mean(axis=0), color=colour, marker=marker, markersize=4, markevery=every)
        ax.fill_between(x.mean(axis=0), y.min(axis=0), y.max(axis=0), color=colour, alpha=0.18, linewidth=0)
    ax.set(xlabel=_TITLES.get(across, across), ylabel=_TITLES.get(up, up))
    return lines


def draw_comparison(evaluations: Sequence[Evaluation]) -> Figure:
    """Each agent's mean robustness and share satisfied, overall with its interval, and by family."""
    summaries = [evaluation.summary() for evaluation in evaluations]
    families = list(summaries[0]["by_family"])[:_MOST_FAMILIES]
    rows = np.arange(len(families) + 1)
    figure, axes = new_figure(1, 2, size=(9, 1.8 + len(rows) * (0.2 + 0.1 * len(summaries))), sharey=True)
    for ax, score in zip(axes, ("mean_robustness", "satisfied"), strict=True):
        handles = []
        for number, summary in enumerate(summaries):
            (colour, marker), heights = (series_style(number), rows + 0.7 * ((number + 0.5) / len(summaries) - 0.5))
            values = [summary[score], *(summary["by_family"][family][score] for family in families)]
            handles += ax.plot(values, heights, color=colour, marker=marker, linestyle="none")
            ax.plot(summary["intervals"][score], [heights[0]] * 2, color=colour)
        for row in rows[::2]:
            ax.axhspan(row - 0.5, row + 0.5, color="black", alpha=0.035, linewidth=0)
        ax.grid(axis="y", visible=False)
        ax.set(xlabel=_TITLES[score], ylim=(len(rows) - 0.5, -0.5))
    axes[0].set_yticks(rows, ["all", *(shorten(family, 30) for family in families)], **LITERAL)
    axes[0].set_ylabel("family")
    names = [shorten(summary["agent"], 40) for summary in summaries]
    add_legend(axes[1], handles, names, loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure
