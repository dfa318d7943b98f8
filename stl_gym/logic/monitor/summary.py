"""The monitor's last stage: from the bounds on the held steps, through residuals and connectives, to step 0."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from stl_gym.logic.monitor.bounds import Bounds
from stl_gym.logic.monitor.clocks import Clocked
from stl_gym.logic.monitor.residuals import Later, Residual, pending
from stl_gym.logic.semantics.primitives import MAX, MIN, Affine, Constant, Extreme, Graph, Input, Window

Terms = Mapping[int, Sequence[frozenset[Later]]]


class Summary:
    """Residuals are keyed by the leaves of ``clocked``. Their numbers are inputs, so only new terms recompile."""

    def __init__(self, source: Graph, clocked: Clocked) -> None:
        self._connectives = {number: source.primitives[number] for number in clocked.connectives}
        # A G is summed up as the ways to violate it, which are few where the ways to satisfy it are many.
        leaves = {number: clocked.primitives[leaf] for number, leaf in clocked.leaves.items()}
        self._signs = {number: leaf.sign if isinstance(leaf, Window) else 1 for number, leaf in leaves.items()}
        self.first_residuals = {number: pending(clocked.leaves[number], sign) for number, sign in self._signs.items()}
        self._terms: Terms = {}

    def prepare(self, residuals: Mapping[int, Residual], held: Bounds) -> None:
        terms = {number: sorted(residual, key=sorted) for number, residual in residuals.items()}
        laters = sorted({later for each in terms.values() for term in each for later in term})
        if terms != self._terms:
            self._compile(terms, laters)
        self._rows = np.array([row + later.step for later in laters for row in held.rows[later.primitive]], int)
        numbers = [residuals[number][term] for number, each in terms.items() for term in each]
        self._inputs = np.concatenate([np.empty(len(self._rows)), np.repeat(numbers, 2)])[None, None]

    def run(self, held: Bounds) -> None:
        self._inputs[0, 0, : len(self._rows)] = held.values[self._rows]
        self._bounds.run(self._inputs)

    def of(self, primitive: int) -> tuple[float, float]:
        """The bounds on a leaf or a connective of the source."""
        return self._bounds.of(self._numbers[primitive], 0)

    def _compile(self, terms: Terms, laters: Sequence[Later]) -> None:
        graph, numbers = Graph(), {}

        def signed(sign: int, primitive: int) -> int:
            return primitive if sign > 0 else graph.add(Affine(-1.0, 0.0, (primitive,)))

        values = {later: signed(later.sign, graph.add(Input(column))) for column, later in enumerate(laters)}
        column = len(laters)
        for number, each in terms.items():
            options = [graph.add(Constant(-math.inf))]
            for term in each:
                options.append(graph.add(Extreme(MIN, (graph.add(Input(column)), *(values[later] for later in term)))))
                column += 1
            numbers[number] = signed(self._signs[number], graph.add(Extreme(MAX, tuple(options))))
        for number, connective in self._connectives.items():
            operands = tuple(numbers[operand] for operand in connective.operands)
            numbers[number] = graph.add(connective._replace(operands=operands))  # type: ignore[arg-type]
        self._terms, self._numbers, self._bounds = terms, numbers, Bounds(graph, numbers.values(), 1)
