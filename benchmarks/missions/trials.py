"""One timed call of the planner with the judge's word on it, and tables of many."""

import resource
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from statistics import median

import numpy as np

import stl_gym
from benchmarks.missions import cases
from benchmarks.missions.judge import VEHICLES
from benchmarks.missions.mission import Mission
from benchmarks.speed.report import Seconds, Table


@dataclass(frozen=True)
class Trial:
    """
    Attributes:
        claimed: whether the planner said "satisfied".
        faults: what the judge found.
        reason: what the planner said, if it was not satisfied.
        refused: whether it said that no plan exists.
    """

    mission: Mission
    seconds: float
    controls: np.ndarray | None
    claimed: bool
    faults: list[str]
    reason: str = ""
    refused: bool = False

    @property
    def solved(self):
        return self.claimed and not self.faults

    @property
    def is_false(self):
        return self.claimed and bool(self.faults)

    def describe(self):
        scene = self.mission.scene
        what = f'**false "satisfied"**: {"; ".join(self.faults)}' if self.is_false else self.reason or "satisfied"
        return f"{self.mission.family}, {scene['dynamics']}, {scene['horizon']} steps: {what}"


def attempt(mission, seed=0, **options):
    """Plan in a new `World`, whose making is not timed. ``options`` go to `stl_gym.plan`."""
    world, began = mission.world, time.perf_counter()
    try:
        plan = stl_gym.plan(mission.formula, world, seed=seed, **options)
    except stl_gym.StlGymError as error:
        return Trial(mission, time.perf_counter() - began, None, False, [], f"error: {error}")
    seconds, failure = time.perf_counter() - began, plan.failure
    said = (failure.impossible or failure.describe(), bool(failure.impossible)) if failure else ()
    return Trial(mission, seconds, plan.controls, bool(plan.satisfied), mission.judge(plan.controls), *said)


@cache
def warm_up():
    """Compile, with each vehicle and each kind of task."""
    for mission in [cases.doors("unicycle"), *cases.warehouse("unicycle"), *(cases.warehouse(k)[0] for k in VEHICLES)]:
        attempt(mission)


def peak_memory():
    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"Peak memory of this process so far, with the judge's: {size / 1e6:,.0f} MB."


def tally(title, trials, group, passes=lambda trial: trial.solved, passed="Solved"):
    """A row for each group and one for all, and the failures under it.

    Args:
        trials: by the label that a failure is listed under.
        group: from a mission to its row's name.
    """
    groups = defaultdict(list)
    for trial in trials.values():
        groups[group(trial.mission)].append(trial)
    rows = []
    for name, members in (groups | ({"all": list(trials.values())} if len(groups) > 1 else {})).items():
        count, times = sum(map(passes, members)), [trial.seconds for trial in members]
        share = f"{count} of {len(members)} ({count / len(members):.1%})"
        rows.append([name, share, sum(t.is_false for t in members), Seconds(median(times)), Seconds(max(times))])
    failures = [f"- {label}: {trial.describe()}" for label, trial in trials.items() if not passes(trial)]
    return Table(title, ["", passed, 'False "satisfied"', "Median", "Worst"], rows, "\n".join(failures))
