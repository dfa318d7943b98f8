"""The monitor's last stage: from the bounds on the held steps, through residuals and connectives, to step 0."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from stl_gym.logic.monitor.bounds import Bounds
from stl_gym.logic.monitor.residuals import FutureValue, Residual, pending
from stl_gym.logic.monitor.time_invariant import TimeInvariant
from stl_gym.logic.semantics.primitives import MAX, MIN, Affine, Constant, Extreme, Graph, Input, Window

Terms = Mapping[int, Sequence[frozenset[FutureValue]]]


class ResidualBounds:
    """Residuals are keyed by the leaves of ``invariant``. Their numbers are inputs, so only new terms recompile."""

    def __init__(self, source: Graph, invariant: TimeInvariant) -> None:
        self._connectives = {number: source.primitives[number] for number in invariant.connectives}
        # A G is summed up as the ways to violate it, which are few where the ways to satisfy it are many.
        leaves = {number: invariant.primitives[leaf] for number, leaf in invariant.leaves.items()}
        self._signs = {number: leaf.sign if isinstance(leaf, Window) else 1 for number, leaf in leaves.items()}
        self.first_residuals = {number: pending(invariant.leaves[number], sign) for number, sign in self._signs.items()}
        self._terms: Terms = {}

    def prepare(self, residuals: Mapping[int, Residual], held: Bounds) -> None:
        terms = {number: sorted(residual, key=sorted) for number, residual in residuals.items()}
        futures = sorted({future for each in terms.values() for term in each for future in term})
        if terms != self._terms:
            self._compile(terms, futures)
        self._rows = np.array([row + future.step for future in futures for row in held.rows[future.primitive]], int)
        numbers = [residuals[number][term] for number, each in terms.items() for term in each]
        self._inputs = np.concatenate([np.empty(len(self._rows)), np.repeat(numbers, 2)])[None, None]

    def run(self, held: Bounds) -> None:
        self._inputs[0, 0, : len(self._rows)] = held.values[self._rows]
        self._bounds.run(self._inputs)

    def of(self, primitive: int) -> tuple[float, float]:
        """The bounds on a leaf or a connective of the source."""
        return self._bounds.of(self._numbers[primitive], 0)

    def _compile(self, terms: Terms, futures: Sequence[FutureValue]) -> None:
        graph, numbers = Graph(), {}

        def signed(sign: int, primitive: int) -> int:
            return primitive if sign > 0 else graph.add(Affine(-1.0, 0.0, (primitive,)))

        values = {future: signed(future.sign, graph.add(Input(column))) for column, future in enumerate(futures)}
        column = len(futures)
        for number, each in terms.items():
            options = [graph.add(Constant(-math.inf))]
            for term in each:
                options.append(
                    graph.add(Extreme(MIN, (graph.add(Input(column)), *(values[future] for future in term))))
                )
                column += 1
            numbers[number] = signed(self._signs[number], graph.add(Extreme(MAX, tuple(options))))
        for number, connective in self._connectives.items():
            operands = tuple(numbers[operand] for operand in connective.operands)
            numbers[number] = graph.add(connective._replace(operands=operands))  # type: ignore[arg-type]
        self._terms, self._numbers, self._bounds = terms, numbers, Bounds(graph, numbers.values(), 1)
