"""Judge a recorded trace, and say why."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic.analysis.explanation import Duty, Explanation, Reason, Timeline
from stl_gym.logic.analysis.structure import check_names, region_names, signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Comparison, Formula, Region, Truth
from stl_gym.logic.rules import Rules
from stl_gym.logic.syntax.parser import parse
from stl_gym.traces.reading import read_log
from stl_gym.traces.trace import Reading, Trace, Wanted
from stl_gym.world.diagnosis import duty_summary
from stl_gym.world.monitor import rules_for, world_for
from stl_gym.world.world import World, WorldLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Judgement:
    formula: Formula
    robustness: float
    satisfied: bool
    steps: tuple[int, int]  # the first and the last that the formula reads
    reasons: list[Reason]  # from the formula down to the subformula that decides it
    values: dict[str, float]  # the signals of the deciding atom, at its step or on the path from there
    rules: Rules
    trace: Trace = field(repr=False)
    _explanation: Explanation = field(repr=False)

    def __bool__(self) -> bool:
        return self.satisfied

    @property
    def between_samples(self) -> bool:
        """Whether the path from the last reason's step to the next decides."""
        return self._explanation.between is not None

    @property
    def duty(self) -> Duty | None:
        """The triggered duty that missed its deadline, or that was open when the trace ended."""
        return self._explanation.duty

    @property
    def decided_by_the_end(self) -> bool:
        """Whether no atom decides, but a window that passes the end of the trace."""
        return not (self.between_samples or isinstance(self.reasons[-1].subformula, Comparison | Region | Truth))

    def timelines(self, most: int | None = None) -> list[Timeline]:
        """The robustness of each subformula over time. Of more than ``most``, the reasons are kept first."""
        return self._explanation.timelines(most)

    def plot(self) -> "Figure":
        """The signals and the timelines, with the deciding steps marked."""
        from stl_gym.rendering.signals import MOST_SUBFORMULAS, plot_signals

        return plot_signals(self.trace, self.timelines(MOST_SUBFORMULAS), self.reasons, self.steps)

    def summary(self) -> dict[str, Any]:
        last, lines = self.reasons[-1], self.trace.lines
        return {
            "formula": str(self.formula),
            "robustness": self.robustness,
            "satisfied": self.satisfied,
            "rules": self.rules.value,
            "samples": len(self.trace.states),
            "time_column": self.trace.time,
            "steps": list(self.steps),
            "why": {
                "subformula": str(last.subformula),
                "step": last.step,
                "row": None if lines is None else int(lines[last.step]),
                "values": self.values,
                "end_of_trace": self.decided_by_the_end,
                "between_samples": self.between_samples,
                "duty": duty_summary(self.duty),
            },
            "reasons": [{**reason._asdict(), "subformula": str(reason.subformula)} for reason in self.reasons],
        }


def check(
    formula: str | Formula,
    trace: Any,
    world: WorldLike | None = None,
    *,
    time: str | None = None,
    decimal: str | None = None,
    rules: str | None = None,
) -> Judgement:
    """Judge a trace at its first row.

    Args:
        trace: the path of a CSV file; a mapping or a data frame of columns; or an array of a world's states.
        world: where the regions come from; the paper's by default.
        time: the column whose rows must be evenly spaced, or ``""`` for none. By default it is found by its name.
        decimal: a file's decimal mark, where the numbers leave it in doubt.
        rules: by default ``"strict"`` if there is a world or a region, and otherwise ``"sampled"``.
    """
    formula, is_implied = parse(formula), world is None
    world = world_for(formula, world)
    judged_by = rules_for(world, rules)
    regions = world.conditions if world else {}
    wanted = signals_read(formula, regions)

    def check_columns(names: Iterable[str]) -> None:
        check_names(formula, known := list(names), regions)
        for name in (name for name in region_names(formula) if is_implied and name in known):
            raise StlGymError(
                f"{name!r} may be the trace's column or the region of the paper's map. For the column, compare it, "
                f"as in {Region(name)} > 0. For the region, add --world paper."
            )
        for name in (name for name in wanted if name not in known):
            raise StlGymError(f"The formula's regions need a column {name!r}. {nearest_hint(name, known)}")

    if not (isinstance(trace, str | os.PathLike) or hasattr(trace, "keys")):
        trace = _named_states(trace, world or World.load("paper"))
    recorded = read_log(trace, Wanted(wanted), check_columns, Reading(time, decimal=decimal)).trace(wanted)
    for step, column in np.argwhere(np.isnan(recorded.states))[:1]:
        raise StlGymError(f"The column {wanted[column]!r} has an empty cell at {recorded.place(step)}.")
    if recorded.clock and (fault := recorded.clock.irregularity(recorded.place)):
        raise StlGymError(f"{fault} Intervals count rows, so resample the trace.")
    explanation = Explanation(Engine([formula], wanted, regions, judged_by), recorded.states, recorded.place)
    first, last = explanation.reasons[0], explanation.reasons[-1]
    state = (
        recorded.states[min(last.step, len(recorded.states) - 1)]
        if explanation.between is None
        else explanation.between
    )
    is_atom = explanation.between is not None or isinstance(last.subformula, Comparison | Region)
    values = {name: float(state[wanted.index(name)]) for name in signals_read(last.subformula, regions) if is_atom}
    verdict = first.robustness, first.satisfied
    return Judgement(
        formula, *verdict, explanation.steps, explanation.reasons, values, judged_by, recorded, explanation
    )


def _named_states(states: Any, world: World) -> dict[str, Any]:
    array, names = as_numbers(states, "A trace that is no path and no mapping"), world.dynamics.states
    if array.shape[1:] != (len(names),):
        raise StlGymError(
            f"An array must hold the world's states, with shape (samples, {len(names)}) for {', '.join(names)}, not "
            f"{array.shape}. Give other signals as a mapping from names to columns."
        )
    return dict(zip(names, array.T, strict=True))
