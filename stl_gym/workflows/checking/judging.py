"""Judge one requirement on one log."""

import os
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, nearest_hint, require_known
from stl_gym.logic.analysis.structure import check_names, region_names, rewrite
from stl_gym.logic.dense.evaluation import MOST_TICKS, DenseGraph
from stl_gym.logic.dense.explanation import DenseExplanation, SampledExplanation
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import ExclusiveUntil, Formula, Region, Until
from stl_gym.logic.semantics.text import text_comparisons
from stl_gym.logic.syntax.parser import error_at_name
from stl_gym.traces.clock import number_text
from stl_gym.traces.reading import read_log
from stl_gym.traces.trace import Log, Reading, Trace, Wanted
from stl_gym.workflows.checking.in_world import Task
from stl_gym.workflows.checking.inputs import EmptyCellError, columns_read, engine_inputs, require_filled, text_notes
from stl_gym.workflows.checking.judgement import Judgement
from stl_gym.workflows.checking.requirements import Requirement, load_requirements
from stl_gym.workflows.checking.timing import INTERVALS, Timing, time_notes, timing_of
from stl_gym.world.monitor import rules_for
from stl_gym.world.world import World, WorldLike

# Both back ends give the same, but the piecewise one keeps only changes, and so takes far less memory.
_MOST_ROWS_BY_ROWS = 2**21


def check(
    formula: str | os.PathLike[str] | Formula | Requirement,
    trace: Any,
    world: WorldLike | None = None,
    *,
    time: str | None = None,
    decimal: str | None = None,
    rules: str | None = None,
    intervals: str | None = None,
    time_unit: str | None = None,
    columns: Sequence[str] | None = None,
    hold: bool = False,
) -> Judgement:
    """Judge a trace at its first row. For several requirements or traces, see `check_all`.

    Args:
        formula: a formula, or the text or path of a file that states one requirement.
        trace: the path of a log; a mapping or a data frame of columns; or an array of a world's states.
        world: where the regions come from; the paper's by default. Its obstacles, limits and radius bind too.
        time: the time column, or ``""`` for none. By default it is found by its name.
        decimal: a file's decimal mark, where the numbers leave it in doubt.
        rules: by default ``"strict"`` if there is a world or a region, and otherwise ``"sampled"``.
        intervals: what a bound with no unit counts: ``"rows"``, or ``"time"`` in the time column's unit.
        time_unit: of the time column: "s", "ms", "us", "ns", "min", "h" or "d". By default its name or size tells.
        columns: the names of the columns, for a file with no header.
        hold: fill each empty cell with the last value above it.
    """
    requirement, *others = load_requirements(formula)
    if others:
        raise StlGymError(f"There are {len(others) + 1} requirements, and check takes one. Use check_all.")
    judge = Judge(world, rules, intervals, Reading(time, time_unit, decimal, columns, hold))
    return judge.judge(requirement, judge.read([requirement], trace), is_last=True)


@dataclass
class Judge:
    """The settings of a check, as `check` documents them."""

    world: WorldLike | None
    rules: str | None
    intervals: str | None
    reading: Reading

    def __post_init__(self) -> None:
        if self.intervals is not None:
            require_known("meaning of intervals", self.intervals, INTERVALS)
        rules_for(None if self.world is None else self._map, self.rules)

    @cached_property
    def _map(self) -> World:
        return World.load("paper" if self.world is None else self.world)

    def read(self, requirements: Sequence[Requirement], source: Any) -> Log:
        """The columns of a log that any of the requirements reads."""
        formulas = [requirement.formula for requirement in requirements]
        names = {name: None for each in formulas for name in columns_read(each, {})}
        if self.world is not None or any(map(region_names, formulas)):
            names |= {name: None for each in formulas for name in Task.of(each, self._map).columns}
        texts = {comparison.column for each in formulas for comparison in text_comparisons(each)}

        def check_columns(known: Sequence[str]) -> None:
            if len(requirements) == 1 or not set(names) & set(known):
                self._task(requirements[0].formula, known)

        if not (isinstance(source, str | os.PathLike) or hasattr(source, "keys")):
            source = _named_states(source, self._map)
        return read_log(source, Wanted(list(names), texts), check_columns, self.reading)

    def judge(self, requirement: Requirement, log: Log, is_last: bool = False) -> Judgement:
        """If it `is_last`, the log gives up its columns, so that they are not held twice."""
        task = self._task(requirement.formula, log.names)
        trace, notes = log.trace(task.columns), log.notes
        if log.clock is None and self.reading.time is None and self.intervals is None:
            notes += tuple(time_notes(requirement.formula, [name for name in log.names if name not in task.columns]))
        if is_last:
            log.columns.clear()
        try:
            return self._judge(requirement, trace, task, notes)
        except EmptyCellError as error:
            whole = np.flatnonzero(~np.isnan(trace.states).any(axis=1))
            if not (self.reading.hold and error.is_leading and len(whole)):
                raise
        note = f"The trace begins at {trace.place(whole[0])}, the first with a value for each signal: now step 0."
        return self._judge(requirement, trace.since(whole[0]), task, (*notes, note))

    def _task(self, formula: Formula, known: Collection[str]) -> Task:
        """The formula in the world that was given or whose regions it names, if the log has the columns for that."""
        bare = region_names(formula)
        for name in bare if self.world is None else ():
            if name in known and name in self._map.conditions:
                raise StlGymError(
                    f"{name!r} may be the trace's column or the region of the paper's map. For the column, compare it, "
                    f"as in {Region(name)} > 0. For the region, add --world paper."
                )
            if name not in known and name not in self._map.conditions:
                hint = nearest_hint(name, [*known, *self._map.conditions])
                raise error_at_name(formula, name, f"Unknown region {name!r}, and no column has that name. {hint}")
        world = self._map if self.world is not None or set(bare) - set(known) else None
        regions = world.conditions if world else {}
        for comparison in text_comparisons(formula):
            require_known("column", comparison.column, known)
        check_names(formula, [*known, *map(str, text_comparisons(formula))], regions, known)
        task = Task.of(formula, world, known)
        if task.binding:
            task.binding.require_position(known)
        for name in (name for name in task.columns if name not in known):
            raise StlGymError(f"The formula's regions need a column {name!r}. {nearest_hint(name, known)}")
        return task

    def _judge(self, requirement: Requirement, trace: Trace, task: Task, notes: tuple[str, ...]) -> Judgement:
        (name, formula), rules = requirement, rules_for(task.world, self.rules)
        extended, regions = task.with_derived(trace), task.regions
        timing = timing_of(task.formula, trace, self.intervals, None if self.world is None else self._map.dt)

        def explain(converted: Formula) -> SampledExplanation | DenseExplanation:
            inputs = engine_inputs(task.formula, regions, extended)
            return _explain(formula, Engine([converted], inputs.signals, regions, rules), inputs, timing)

        def all_notes() -> list[str]:
            found = [*notes, *task.notes(trace), *text_notes(formula, trace)]
            if (exclusive := rewrite(timing.formula, _exclusive)) is not timing.formula:
                with suppress(StlGymError):
                    if (other := explain(exclusive).reasons[0]).satisfied != explanation.reasons[0].satisfied:
                        found.append(
                            "U needs its left side also where the right one is taken. With Ux or the word until, as in "
                            f"most other tools, the verdict would differ: robustness {other.robustness:.12g}."
                        )
            return found

        with task.binding.errors_as_written() if task.binding else nullcontext():
            explanation = explain(timing.formula)
        return Judgement(formula, name, rules, trace, all_notes, timing, task, explanation)


def _exclusive(part: Formula) -> Formula:
    return ExclusiveUntil(part.left, part.right, part.interval) if isinstance(part, Until) else part


def _explain(formula: Formula, engine: Engine, trace: Trace, timing: Timing) -> SampledExplanation | DenseExplanation:
    samples = len(trace.states)
    is_long = samples > _MOST_ROWS_BY_ROWS and not _restricts_paths(engine, samples)
    if samples and (timing.tick or is_long or engine.samples_needed[0] > samples):
        return _on_stamps(formula, engine, trace, timing)
    engine.check_length(samples)
    if np.isnan(trace.states.min(initial=0)):
        graph, roots = engine.lower(samples)
        require_filled(trace, graph, graph.spans(roots), int)
    return SampledExplanation(engine, trace.states, trace.place)


def _on_stamps(formula: Formula, engine: Engine, trace: Trace, timing: Timing) -> DenseExplanation:
    """Judge a trace whose bounds are no whole numbers of rows, or that is very long, or short for its windows."""
    clock = trace.clock  # if it is even, its ticks are the rows
    stamps = clock.ticks if clock and (timing.tick or clock.is_even) else np.arange(len(trace.states))
    if clock and timing.tick:
        finer = int(clock.tick / timing.tick) if len(stamps) > 1 else 1
        if finer * int(clock.ticks[-1]) > MOST_TICKS:
            raise StlGymError(f"A bound of {formula} has too many digits for a trace of this length. Round it.")
        stamps = stamps * finer if finer > 1 else stamps
    graph = DenseGraph(engine.formulas[0], engine.signals, engine.regions, stamps, engine.scoring_rules)
    has_paths = _restricts_paths(engine, graph.length + graph.needed)
    if has_paths and timing.tick:
        raise StlGymError(
            f"{formula} restricts the path between the samples, and that is judged only where the rows are evenly "
            "spaced and the bounds are whole periods. Resample the trace, count steps, or judge the samples alone with "
            "--rules sampled."
        )
    require_filled(trace, graph, graph.read, graph.row)
    explanation = DenseExplanation(graph, trace.states, trace.place)
    if not explanation.is_decided or (has_paths and explanation.reasons[0].satisfied):
        need = f"{graph.needed} samples needed, {len(stamps)} given"
        if tick := timing.tick or (clock and timing.counts == "time" and clock.period):
            seconds = f"{number_text((graph.needed - 1) * tick)} s needed, {number_text(graph.end * tick)} s given"
            need = seconds if timing.tick else f"{seconds} ({need})"
        raise StlGymError(f"The trace is too short for {formula}: {need}, and those do not decide it.")
    return explanation


def _restricts_paths(engine: Engine, length: int) -> bool:
    """Whether the rule for paths adds anything to the formula."""
    if not engine.scoring_rules.whole_path:
        return False
    samples = Engine(engine.formulas, engine.signals, engine.regions, engine.scoring_rules.at_samples)
    sizes = [len(graph.spans(roots)) for graph, roots in (each.lower(length) for each in (engine, samples))]
    return sizes[0] > sizes[1]


def _named_states(states: Any, world: World) -> dict[str, Any]:
    array, names = as_numbers(states, "A trace that is no path and no mapping"), world.dynamics.states
    if array.shape[1:] != (len(names),):
        raise StlGymError(
            f"An array must hold the world's states, with shape (samples, {len(names)}) for {', '.join(names)}, not "
            f"{array.shape}. Give other signals as a mapping from names to columns."
        )
    return dict(zip(names, array.T, strict=True))
