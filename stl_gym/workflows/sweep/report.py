"""A sweep's results: one table and one plot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from stl_gym.agents.run_folder import FinishedRun
from stl_gym.rendering.figures import add_legend, new_figure, save_figure
from stl_gym.rendering.text import shorten
from stl_gym.storage import save_table
from stl_gym.workflows.sweep.grid import Variant
from stl_gym.workflows.tables import Table, spread
from stl_gym.workflows.training.charts import draw_curves

_SCORES = ("mean_robustness", "satisfied", "worst_spec")


class Row(NamedTuple):
    """A variant with its finished runs."""

    variant: Variant
    runs: dict[int, FinishedRun]  # by seed; one that failed is missing


@dataclass(frozen=True, eq=False)
class Sweep:
    """The result of `sweep`, with a row for each variant."""

    folder: Path
    suite: str
    seeds: list[int]
    rows: list[Row]
    failures: dict[Path, str]  # the reason, by the run's folder
    skipped: int  # runs that were finished already

    def records(self) -> list[dict[str, Any]]:
        """One for each finished run. A setting that its variant lacks is None."""
        names = list(dict.fromkeys(name for variant, _ in self.rows for name in variant.settings))
        return [
            {
                **{"algo": variant.algo, "encoding": variant.encoding},
                **{name: variant.settings.get(name) for name in names},
                **{"seed": seed, **{score: getattr(run, score) for score in _SCORES}},
                **{"steps": run.log[-1]["steps"], "seconds": sum(run.seconds.values()), "out": str(run.folder)},
            }
            for variant, runs in self.rows
            for seed, run in runs.items()
        ]

    def table(self) -> Table:
        """Each variant's scores and seconds, as the mean and the range over seeds."""
        rows = []
        for label, (_, by_seed) in zip(self._labels(), self.rows, strict=True):
            runs, cells = by_seed.values(), ["failed", "", "", ""]
            if runs:
                cells = [
                    spread([run.mean_robustness for run in runs], ".4f"),
                    spread([run.satisfied for run in runs], ".2%"),
                    spread([run.worst_spec for run in runs]),
                    spread([sum(run.seconds.values()) for run in runs], ".1f"),
                ]
            rows.append([label, f"{len(runs)} of {len(self.seeds)}", *cells])
        header = ["Variant", "Runs", "Mean robustness", "Satisfied", "Worst spec", "Seconds"]
        return Table(f"{self.suite}: the mean over seeds, and the range", header, rows)

    def save(self) -> None:
        """Write sweep.csv and sweep.png, unless no run finished."""
        if not (records := self.records()):
            for stale in ("sweep.csv", "sweep.png"):  # an earlier command's, which repeating it makes again
                (self.folder / stale).unlink(missing_ok=True)
            return
        save_table(self.folder / "sweep.csv", list(records[0]), (list(record.values()) for record in records))
        labelled = zip(self._labels(), self.rows, strict=True)
        logs = {label: [run.log for run in runs.values()] for label, (_, runs) in labelled if runs}
        figure, axes = new_figure(1, 2, size=(11, max(4, 0.22 * len(logs))), sharey=True)
        for ax, across in zip(axes, ("steps", "seconds"), strict=True):
            lines = draw_curves(ax, logs, across, "mean_robustness")
            ends = [runs[0][-1][across] for runs in logs.values()]
            if max(ends) > 10 * min(ends):  # or the quick variants would shrink to a dot
                ax.set_xscale("log")
        axes[0].set_title("Learning, on validation starts")
        axes[1].set_ylabel("")
        add_legend(axes[1], lines, [shorten(label, 60) for label in logs], loc="upper left", bbox_to_anchor=(1.02, 1))
        save_figure(figure, self.folder / "sweep.png")

    def _labels(self) -> list[str]:
        """Each variant's algorithm and encoding, and the settings in which it differs from another."""
        variants = [variant for variant, _ in self.rows]

        def changes(variant: Variant) -> list[str]:
            settings = variant.settings.items()
            varied = (item for item in settings if any(other.settings.get(*item) != item[1] for other in variants))
            return [f"{name}={value}" for name, value in varied]

        return [" ".join([variant.algo, variant.encoding, *changes(variant)]) for variant in variants]
