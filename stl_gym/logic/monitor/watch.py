"""One of a monitor's formulas: its primitives, its place in the shared circuit, and the way that it is followed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from stl_gym.errors import require_whole
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Formula, Truth
from stl_gym.logic.monitor.bounds import HeldSteps, TimeInvariant
from stl_gym.logic.monitor.buffered import Buffered
from stl_gym.logic.monitor.circuit import UNBOUNDED, Circuit
from stl_gym.logic.monitor.obligations import NotCausalError, Obligations
from stl_gym.logic.monitor.residuals import Progression
from stl_gym.logic.monitor.results import Part, status_of
from stl_gym.logic.semantics.subformulas import SubformulaGraph


class Watch:
    """Adds a formula to ``circuit``: whole, as ``obligations``; or only its atoms, which a ``follower`` then takes."""

    def __init__(
        self,
        formula: Formula,
        circuit: Circuit,
        signals: Sequence[str],
        regions: Mapping[str, Formula] | None,
        horizon: int | None,
        rules: str,
    ) -> None:
        self.engine = engine = Engine([formula], signals, regions, rules)
        needed = int(engine.samples_needed[0])
        require_whole("The samples that the formula needs", needed, most=UNBOUNDED // 4)
        if horizon is not None:
            engine.check_length(horizon + 1)
        self._lengths = (needed, UNBOUNDED) if horizon is None else (horizon + 1, horizon + 1)
        self._source = SubformulaGraph(formula, signals, engine.regions, UNBOUNDED, engine.scoring_rules)
        self.root = self._source.root.primitive
        self.graph = graph = TimeInvariant(self._source, self.root)
        self.reach = Progression(graph, graph.leaves.values(), 1).reach
        self.streams = circuit.copy_from(self._source, graph.known, graph.spans_read)
        self.obligations: Obligations | None = None
        self.follower: Buffered | None = None
        try:
            if any(isinstance(part, Truth) for part in formula.walk()):  # known ahead, unlike any atom
                raise NotCausalError
            self.obligations = Obligations(circuit, graph, self.streams, horizon)
        except NotCausalError:
            self.follower = Buffered(graph, *self._lengths)

    def parts(
        self, outer: Callable[[int], tuple[float, float]], known: np.ndarray, samples: int, has_ended: bool
    ) -> list[Part]:
        """Each subformula's status, from the ``outer`` primitives' bounds and what the latest sample made ``known``."""
        parts, latest, held = [], max(samples - 1, 0), self._latest
        held.restart(latest, held.rows[:0], *((samples, samples) if has_ended else self._lengths))
        if samples:
            held.put(latest, known)
        inside = held.run()
        for use, depth, inner in self._source.entries():
            lower, upper = inside.of(self.graph.inner[use.primitive], 0) if inner else outer(use.primitive)
            status = status_of(lower, upper) if use.sign > 0 else status_of(-upper, -lower)
            parts.append(Part(use.formula, depth, latest if inner else 0, status))
        return parts

    @cached_property
    def _latest(self) -> HeldSteps:
        inner = [self.graph.inner[entry.use.primitive] for entry in self._source.entries() if entry.inner]
        roots = [*inner, self.graph.exists]
        return HeldSteps(self.graph, roots, 2 * Progression(self.graph, roots, 1).reach + 3)
