"""One formula's verdict on one trace, with its reasons."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from stl_gym.logic.analysis.explanation import Duty, Reason, Timeline
from stl_gym.logic.analysis.violations import failing_stretches
from stl_gym.logic.backends.timelines import as_robustness
from stl_gym.logic.dense.explanation import DenseExplanation, SampledExplanation
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.traces.clock import in_seconds
from stl_gym.traces.trace import Trace
from stl_gym.workflows.checking.in_world import Task
from stl_gym.workflows.checking.timing import Timing
from stl_gym.world.diagnosis import Failure, duty_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Violation(NamedTuple):
    """A stretch over which the formula's demand fails. Times are seconds after the first row, or None."""

    first: int  # step
    last: int
    start: float | None
    end: float | None  # when the demand holds again, or is no longer made
    robustness: float  # the least in the stretch


@dataclass(frozen=True, eq=False)
class Judgement:
    """What `check` found. Its truth value is the verdict."""

    formula: Formula
    name: str | None  # of the requirement
    rules: Rules
    trace: Trace = field(repr=False)
    _notes: Callable[[], list[str]] = field(repr=False)
    _timing: Timing = field(repr=False)
    _task: Task = field(repr=False)
    _explanation: SampledExplanation | DenseExplanation = field(repr=False)

    def __bool__(self) -> bool:
        return self.satisfied

    def __repr__(self) -> str:
        return f"Judgement({str(self.formula)!r}, satisfied={self.satisfied}, robustness={self.robustness})"

    @property
    def robustness(self) -> float:
        """Exact; or, if the trace `is_short`, the bound nearest to 0 on that of any continuation."""
        return self._explanation.reasons[0].robustness

    @property
    def satisfied(self) -> bool:
        return self._explanation.reasons[0].satisfied

    @cached_property
    def notes(self) -> list[str]:
        """What else a reader of the verdict should know, in sentences."""
        return self._notes()

    @cached_property
    def collision(self) -> Failure | None:
        """The first time that the trace hits an obstacle of the world or leaves a limit, if it does."""
        return None if self.satisfied else self._task.collision(self.trace)

    @property
    def is_short(self) -> bool:
        """Whether the windows pass the trace's end, though nothing that follows could change the verdict."""
        return isinstance(self._explanation, DenseExplanation) and self._explanation.graph.is_short

    @property
    def steps(self) -> tuple[int, int]:
        """The first and the last that the formula reads."""
        first, last = self._explanation.steps
        return self._step(first), self._step(last)

    @cached_property
    def reasons(self) -> list[Reason]:
        """From the formula down to the subformula that decides it."""
        return [
            reason._replace(subformula=self._original(reason.subformula), step=self._step(reason.step))
            for reason in self._explanation.reasons
        ]

    @property
    def times(self) -> list[float | None]:
        """Each reason's seconds after the first row. One may lie between its step's sample and the next."""
        return self._seconds(np.array([reason.step for reason in self._explanation.reasons]))

    @property
    def values(self) -> dict[str, Any]:
        """The signals of the deciding atom, at its step or on the path from there."""
        trace, last, between = self.trace, self.reasons[-1], self._explanation.between
        state = trace.states[min(last.step, len(trace.states) - 1)] if between is None else between
        names = [] if self.decided_by_the_end else self._task.columns_behind(self._explanation.reasons[-1].subformula)
        return {name: trace.shown(name, state[trace.signals.index(name)]) for name in names}

    @property
    def between_samples(self) -> bool:
        """Whether the path from the last reason's step to the next decides."""
        return self._explanation.between is not None

    @property
    def duty(self) -> Duty | None:
        """The triggered duty that missed its deadline, or that was open when the trace ended."""
        duty = self._explanation.duty
        return duty and duty._replace(subformula=self._original(duty.subformula), step=self._step(duty.step))

    @property
    def decided_by_the_end(self) -> bool:
        """Whether no atom decides, but a window that passes an end of the trace."""
        is_atom = not any(isinstance(child, Formula) for child in self.reasons[-1].subformula.children)
        return not (self.between_samples or is_atom)

    @cached_property
    def violations(self) -> list[Violation]:
        """Every stretch over which something that the formula demands, through G and &, fails."""
        if self.satisfied:
            return []
        explanation, end = self._explanation, self._end
        firsts, lasts, least = failing_stretches(explanation.graph, explanation.signal, end)
        if not len(firsts):  # a path from one window to another, or a window that starts past the end
            firsts = np.array([min(explanation.reasons[-1].step, end)])
            lasts, least = np.minimum(firsts + self.between_samples, end), np.array([self.robustness])
        times = self._seconds(firsts), self._seconds(np.minimum(lasts + 1, explanation.steps[1]).clip(lasts))
        steps = self._rows(firsts).tolist(), self._rows(lasts).tolist()
        return list(map(Violation, *steps, *times, as_robustness(least).tolist()))

    def timelines(self, most: int | None = None) -> list[Timeline]:
        """The robustness of each subformula at each sample. Of more than ``most``, the reasons are kept first."""
        timelines = []
        for part, signal, last in self._explanation.curves(most):
            first = int(self._stamps.searchsorted(signal.starts[0]))
            values = signal.at(self._stamps[first : self._stamps.searchsorted(last, "right")])
            timelines.append(Timeline(self._original(part), first, as_robustness(values), values > 0))
        return timelines

    def plot(self) -> "Figure":
        """The signals and the timelines, with the deciding steps and the violations marked."""
        from stl_gym.rendering import signals

        def line(part: Formula, starts: np.ndarray, values: np.ndarray, last: int) -> signals.Line:
            ticks = np.append(starts, last)
            deciding = [reason for reason in self._explanation.reasons if reason.subformula is part]
            marks = [(self._places(np.array([reason.step]))[0], reason.robustness) for reason in deciding]
            return signals.Line(str(self._original(part)), self._places(ticks), np.append(values, values[-1]), marks)

        lines = [line(part, *signal, last) for part, signal, last in self._explanation.curves(signals.MOST_SUBFORMULAS)]
        deciding, first, last = self._places(np.array([self._explanation.reasons[-1].step, *self._explanation.steps]))
        verdict = signals.Verdict(self.name, self.satisfied, self.robustness, deciding, (first, last), self.stretches())
        return signals.plot_signals(self.trace, lines, verdict)

    def stretches(self) -> np.ndarray:
        """The violations as ``(n, 2)`` places on a plot: seconds, or steps if there is no time."""
        places = [(each.first, each.last) if each.start is None else (each.start, each.end) for each in self.violations]
        return np.array(places, float).reshape(-1, 2)

    def summary(self) -> dict[str, Any]:
        """Plain data, as ``--json`` prints it."""
        last, lines, clock = self.reasons[-1], self.trace.lines, self.trace.timer
        return {
            "name": self.name,
            "formula": str(self.formula),
            "robustness": self.robustness,
            "satisfied": self.satisfied,
            "short_trace": self.is_short,
            "rules": self.rules.value,
            "samples": len(self.trace.states),
            "time_column": self.trace.time,
            "time_unit": self.trace.clock and self.trace.clock.unit,
            "period": clock and float(clock.period),
            "evenly_spaced": self.trace.clock and self.trace.clock.is_even,
            "intervals": self._timing.counts,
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
            "reasons": [
                {**reason._asdict(), "subformula": str(reason.subformula), "time": time}
                for reason, time in zip(self.reasons, self.times, strict=True)
            ],
            "violations": [violation._asdict() for violation in self.violations],
            "collision": self.collision and self.collision.summary(),
            "notes": self.notes,
        }

    # The explanation counts ticks, which are rows unless it is dense.

    @cached_property
    def _stamps(self) -> np.ndarray:
        if isinstance(self._explanation, DenseExplanation):
            return self._explanation.graph.stamps
        return np.arange(len(self.trace.states))

    @property
    def _end(self) -> int:
        return int(self._stamps[-1]) if self._timing.tick else len(self.trace.states) - 1

    @cached_property
    def _originals(self) -> dict[Formula, Formula]:
        return self._timing.originals()

    def _original(self, part: Formula) -> Formula:
        return self._task.shown(self._originals.get(part, part))

    def _rows(self, ticks: np.ndarray) -> np.ndarray:
        return self._stamps.searchsorted(ticks, "right") - 1 if self._timing.tick else np.minimum(ticks, self._end)

    def _step(self, tick: int) -> int:
        return int(self._rows(np.array(tick)))

    def _places(self, ticks: np.ndarray) -> np.ndarray:
        """Seconds after the first row, or steps if there is no time."""
        clock, tick = self.trace.timer, self._timing.tick
        if clock is None:
            return ticks
        ticks, tick = (ticks, tick) if tick else (clock.ticks[self._rows(ticks)], clock.tick)
        return in_seconds(ticks, tick)

    def _seconds(self, ticks: np.ndarray) -> list[float | None]:
        return self._places(ticks).tolist() if self.trace.timer else [None] * len(ticks)
