"""One of a monitor's formulas: its primitives, its place in the shared circuit, and the way that it is followed."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, require_whole
from stl_gym.logic import formula as f
from stl_gym.logic.engine import Engine
from stl_gym.logic.monitor.bounds import HeldSteps, TimeInvariant, is_unbounded
from stl_gym.logic.monitor.buffered import Buffered
from stl_gym.logic.monitor.circuit import UNBOUNDED, Circuit, needed
from stl_gym.logic.monitor.obligations import Obligations
from stl_gym.logic.monitor.residuals import Progression
from stl_gym.logic.monitor.results import Part, status_of
from stl_gym.logic.monitor.stamps import TICK, Stamps
from stl_gym.logic.monitor.streams import NotCausalError
from stl_gym.logic.monitor.timed import Timed
from stl_gym.logic.semantics.lowering import End
from stl_gym.logic.semantics.primitives import Margin, PastWindow, Previous, Until, Window
from stl_gym.logic.semantics.subformulas import SubformulaGraph
from stl_gym.logic.semantics.time import in_steps

_GIVE_PERIOD = "If the samples are evenly spaced, give their `period`."


class Watch:
    """Adds a formula to ``circuit``: whole, as ``obligations``; or only its atoms, which a ``follower`` then takes.

    The ``engine`` holds the formula in steps. ``streams`` are what each sample makes known of it.
    """

    obligations: Obligations | None = None
    follower: Buffered | Timed | None = None
    _lowering = SubformulaGraph

    def __init__(self, engine: Engine, circuit: Circuit, horizon: int | None) -> None:
        self._engine, self._horizon, formula = engine, horizon, engine.formulas[0]
        self._need = int(engine.samples_needed[0])
        require_whole("The samples that the formula needs", self._need, most=UNBOUNDED // 4)
        if horizon is not None:
            engine.check_length(horizon + 1)
        self._lengths = (self._need, UNBOUNDED) if horizon is None else (horizon + 1, horizon + 1)
        self._source = self._lowering(formula, engine.signals, engine.regions, UNBOUNDED, engine.scoring_rules)
        self.root, self._entries = self._source.root.primitive, self._source.entries()
        self._graph = TimeInvariant(self._source, self.root)
        self.reach = Progression(self._graph, self._graph.leaves.values(), 1).reach
        self._follow(circuit)

    def check_length(self, samples: int) -> None:
        """Raise if the trace cannot end here."""
        self._engine.check_length(samples)

    def parts(
        self, outer: Callable[[int], tuple[float, float]], known: np.ndarray, samples: int, has_ended: bool
    ) -> list[Part]:
        """Each subformula's status, from the ``outer`` primitives' bounds and what the latest sample made ``known``."""
        parts, latest, lengths = [], max(samples - 1, 0), (samples, samples) if has_ended else self._lengths
        if isinstance(self.follower, Buffered) and self._graph.looks_back:
            held = self._held(samples)
            held.restart(0, self.follower.rows(), *lengths)
        else:
            held = self._latest
            held.restart(latest, held.rows[:0], *lengths)
            if samples:
                held.put(latest, known)
        inside = held.run()
        for use, depth, inner in self._entries:
            number = use.primitive
            lower, upper = inside.of(self._graph.inner[number], latest - held.base) if inner else outer(number)
            status = status_of(lower, upper) if use.sign > 0 else status_of(-upper, -lower)
            parts.append(Part(use.formula, depth, latest if inner else 0, status))
        return parts

    def _follow(self, circuit: Circuit) -> None:
        graph = self._graph
        self.streams = circuit.copy_from(self._source, graph.known, graph.spans_read)
        try:
            if any(isinstance(part, f.Truth) for part in self._engine.formulas[0].walk()):  # known ahead, unlike atoms
                raise NotCausalError
            self.obligations = Obligations(circuit, graph, self.streams, self._horizon)
        except NotCausalError:
            self.follower = Buffered(graph, *self._lengths)

    @cached_property
    def _latest(self) -> HeldSteps:
        return self._held(0)

    def _held(self, steps: int) -> HeldSteps:
        graph = copy.copy(self._graph)
        if self._horizon is None and not isinstance(self.follower, Buffered):
            graph.primitives = list(map(_narrowed, graph.primitives))
        roots = [graph.exists, *(graph.inner[entry.use.primitive] for entry in self._entries if entry.inner)]
        return HeldSteps(graph, roots, steps + 2 * Progression(graph, roots, 1).reach + 3)


class _TickGraph(SubformulaGraph):
    """``prev`` steps by a sample. A rise or a fall steps by a tick, and so is an instant."""

    def _meaning(self, formula: f.Formula, sign: int, end: End) -> int:
        number = super()._meaning(formula, sign, end)
        match formula, self.primitives[number]:
            case f.Previously(), PastWindow(sign=kind, operands=operands):
                return self.add(Previous(-kind * math.inf, operands))
        return number


class TimedWatch(Watch):
    """A formula with bounds in seconds, on the samples' own ``stamps``. It is lowered with a step for each `TICK`."""

    follower: Timed
    _lowering = _TickGraph

    def __init__(
        self,
        formula: f.Formula,
        signals: Sequence[str],
        regions: Mapping[str, f.Formula] | None,
        rules: str,
        circuit: Circuit,
        stamps: Stamps,
    ) -> None:
        self._formula, self._stamps = formula, stamps
        super().__init__(Engine([formula], signals, regions, rules, TICK), circuit, None)
        self._typed = {in_steps(part, TICK): part for part in formula.walk() if isinstance(part, f.Formula)}

    def check_length(self, samples: int) -> None:
        if not samples or self._stamps.tick + 1 < self._need:
            raise StlGymError(
                f"The trace is too short for {self._formula}: {(self._need - 1) * TICK:.9g} s needed, "
                f"{self._stamps.tick * TICK:.9g} s given."
            )

    def parts(
        self, outer: Callable[[int], tuple[float, float]], known: np.ndarray, samples: int, has_ended: bool
    ) -> list[Part]:
        parts = super().parts(outer, self.follower.known(), samples, has_ended)
        return [part._replace(subformula=self._typed.get(part.subformula, part.subformula)) for part in parts]

    def _follow(self, circuit: Circuit) -> None:
        source, engine, graph = self._source, self._engine, self._graph
        samples = _TickGraph(
            engine.formulas[0], engine.signals, engine.regions, UNBOUNDED, engine.scoring_rules.at_samples
        )
        if len(needed(source, [self.root])) > len(needed(samples, [samples.root.primitive])):
            raise StlGymError(
                f"{self._formula} restricts the path between the samples, which is not judged on time stamps. "
                f'{_GIVE_PERIOD} Or judge the samples alone, with rules="sampled".'
            )
        for part in self._formula.walk():
            is_timed = any(getattr(each, "interval", None) or isinstance(each, f.Rise | f.Fall) for each in part.walk())
            if isinstance(part, f.Next) or (isinstance(part, f.Previously) and is_timed):
                raise StlGymError(f"{part} counts samples, but other bounds count time. {_GIVE_PERIOD}")
        # All that changes only at a sample, `prev` included, is left to the circuit that counts samples.
        by_samples: set[int] = set()
        for number in needed(source, graph.known):
            primitive: Any = source.primitives[number]
            span = getattr(primitive, "first", 0), getattr(primitive, "last", None)
            if span == (0, None) and by_samples.issuperset(primitive.operands):
                by_samples.add(number)
        inputs = [number for number in graph.known if number in by_samples]
        spans = {number: (0, UNBOUNDED) for number in inputs if isinstance(source.primitives[number], Margin)}
        self.streams = circuit.copy_from(source, inputs, spans)
        try:
            self.follower = Timed(source, graph, inputs, self.reach, self._stamps)
        except NotCausalError:
            raise StlGymError(
                f"A monitor cannot follow the nested operators of {self._formula} on time stamps. {_GIVE_PERIOD} "
                "Or judge the whole trace with check."
            ) from None


def _narrowed(primitive: Any) -> Any:
    """While all later steps are equally unknown, it matters only whether a window holds the present and any more."""
    if not isinstance(primitive, Window | Until) or primitive.last is None or is_unbounded(primitive):
        return primitive
    first = min(primitive.first, 1)
    return primitive._replace(first=first, last=first + min(primitive.last - primitive.first, 1))
