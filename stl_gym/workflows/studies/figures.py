"""The study's figures."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stl_gym.embeddings.encoding import Encoding
from stl_gym.rendering.figures import add_legend, new_figure, plot, save_figure
from stl_gym.rendering.style import INK, series_style
from stl_gym.workflows.running import run
from stl_gym.workflows.studies import published
from stl_gym.workflows.studies.methods import METHODS, PAPER_METHODS
from stl_gym.workflows.studies.tables import RECIPE_LABELS, Runs
from stl_gym.workflows.training.charts import draw_curves


def draw_curves_by_recipe(runs: Runs, path: Path) -> None:
    """A column for each recipe, and one for the paper, of whose curves only the points in its Table V are known."""
    figure, axes = new_figure(2, 3, size=(12.5, 6.6))
    for column, (recipe, by_label) in enumerate(runs.items()):
        logs = {label: [each.log for each in done] for label, done in by_label.items()}
        for ax, across in zip(axes[:, column], ("steps", "seconds"), strict=True):
            lines = draw_curves(ax, logs, across, "mean_robustness")
            ax.set_ylim(-0.6, 0.53)
        axes[0, column].set_title(RECIPE_LABELS[recipe])
        axes[1, column].set_xscale("log")
    axes[0, 2].set_axis_off()
    add_legend(axes[0, 2], lines, list(logs), loc="center", fontsize=11)
    for number, method in enumerate(PAPER_METHODS):
        (colour, marker), seconds = series_style(number), np.array(published.SECONDS_TO_THRESHOLDS[method], float)
        axes[1, 2].plot(seconds, published.THRESHOLDS, color=colour, marker=marker, markersize=4)
    axes[1, 2].set(title="The paper, on its own scale", xlabel="seconds", ylabel="mean robustness", ylim=(0, 0.25))
    save_figure(figure, path)


def draw_trajectories(runs: Runs, path: Path) -> None:
    """Save the paper's Fig. 6 to ``path``, with a row for each recipe."""
    figure, axes = new_figure(len(runs), len(published.DRAWN_SPECIFICATIONS), size=(15, 6.1 * len(runs)))
    for row, recipe in zip(axes, runs, strict=True):
        agents = {METHODS[method].label: runs[recipe][method][0].agent for method in ("stl2vec", "separate")}
        for ax, formula in zip(row, published.DRAWN_SPECIFICATIONS, strict=True):
            plot({label: run(formula, agent, starts=10)[agent.name] for label, agent in agents.items()}, ax)
        row[0].set_ylabel(RECIPE_LABELS[recipe], fontsize=13, color=INK)
    save_figure(figure, path)


def draw_vectors(embeddings: Mapping[str, Encoding], path: Path) -> None:
    """Save to ``path`` a plot of each labelled encoding, on its first two principal axes."""
    figure, axes = new_figure(1, len(embeddings), size=(12, 5.2))
    for ax, (label, encoding) in zip(axes, embeddings.items(), strict=True):
        directions = encoding.vectors / np.linalg.norm(encoding.vectors, axis=1, keepdims=True)
        left, lengths, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
        points, families, handles = left[:, :2] * lengths[:2], np.array(encoding.suite.families), {}
        for number, family in enumerate(dict.fromkeys(families)):
            colour, marker = series_style(number)
            chosen = points[families == family].T
            handles[f"family {family}"] = ax.scatter(
                *chosen, s=22, color=colour, marker=marker, alpha=0.7, linewidths=0
            )
        ax.set(title=f"Contexts: {label}", xlabel="first principal axis", ylabel="second principal axis")
    add_legend(axes[-1], list(handles.values()), list(handles), loc="upper left", bbox_to_anchor=(1.02, 1))
    save_figure(figure, path)
