"""What a condition on the position asks of the straight path from each sample to the next.

Along a step, the position moves and every other signal keeps its value. The condition is put in conjunctive normal
form, since the least of a conjunction is the least of its clauses' least values. `segments` finds those.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

from stl_gym.logic import formula as f
from stl_gym.logic.semantics.primitives import MAX, MIN, Extreme, Graph, Margin, Pad, Window
from stl_gym.logic.semantics.segments import Literal, Segments, is_outside, relative_position

_MOST_CLAUSES = 64  # from one disjunction; a larger one stays a tree, which is as exact but slower
_MOST_PIECES = 64  # into which abs, min and max split one atom


@dataclass(frozen=True, eq=False)
class _Junction:
    sign: int
    parts: tuple["_Tree", ...]


_Tree = Literal | _Junction | int  # a number is a primitive that does not read the position now
Clause = tuple[_Tree, ...]  # one of these must hold


class Paths:
    """Adds to a graph the primitives for paths. Each has its value at the step where the path begins.

    ``literals`` names the graph's atoms, and ``position`` the signals that move. With none, nothing is added.
    With ``solid_edges``, a path that touches the edge of a forbidden region or a trigger has entered it.
    """

    def __init__(
        self, graph: Graph, literals: Mapping[int, tuple[f.Formula, int]], position: Sequence[str], solid_edges: bool
    ) -> None:
        self._solid_edges = solid_edges
        self._graph, self._literals, self._is_on = graph, literals, bool(position)
        relative = [name for name in graph.columns if position and name.startswith(relative_position(""))]
        self.columns = [graph.columns[name] for name in (*position, *relative)]
        self._segments = Segments(graph, self.columns)
        self._trees: dict[tuple[int, f.Formula | None], _Tree] = {}
        self._normal_forms: dict[_Tree, list[Clause]] = {}
        self._steps: dict[int, int | None] = {}
        self.clauses: dict[int, Clause] = {}  # by the primitive for their path
        self.arrivals: set[int] = set()  # those of them that have their value at the step where the path ends
        self.excusable: dict[int, int] = {}  # for a path that may be excused, the path itself

    def along(self, condition: int) -> int | None:
        """The path from a step to the next, if the condition must hold at both. None if that says it all."""
        if self._is_on and condition not in self._steps:
            steps = [self._clause(clause) for clause in self._normal_form(self._tree(condition))]
            self._steps[condition] = self._least(steps)
        return self._steps.get(condition)

    def covers_ends(self, condition: int) -> bool:
        """Whether `along` is never above the condition at either end, so that the samples need no reading."""
        return self._is_plain(self._tree(condition))

    def towards(self, kept: int, goal: int, backwards: bool = False) -> int | None:
        """`along` for the left side of an exclusive until, which need not hold at the step that ends it.

        If it does not hold there, it must hold until the path is in the goal. A since runs ``backwards``.
        """
        graph, step = self._graph, self.along(kept)
        moves = self._is_on and self._segments.facts(kept).degree
        if moves and self._excludes(goal, kept):
            return step
        either = self.along(graph.add(Extreme(MAX, (kept, goal)))) if moves else None
        if step is None:
            return either
        excused = graph.add(Extreme(MAX, (step, graph.negated(kept if backwards else self._next(kept)))))
        self.excusable[excused] = step
        return graph.extreme(MIN, [excused, either])

    def during(self, step: int, first: int, last: int | None) -> int:
        """The least over the paths between the steps from ``first`` to ``last``; None is the end of the trace."""
        if last is not None:
            step, last = self._graph.add(Pad(math.inf, (step,))), last - 1
        return self._graph.add(Window(MIN, first, last, (step,)))

    def is_about_position(self, number: int) -> bool:
        """Whether a primitive is a condition on the present position, and on nothing else."""
        facts, is_condition = self._segments.facts(number), isinstance(self._graph.primitives[number], Extreme | Margin)
        return is_condition and facts.degree > 0 and not (facts.reads_others or facts.is_temporal)

    def can_be_jumped(self, condition: int) -> bool:
        """Whether a condition on the position may hold at both ends of a step, but not between them."""
        return self.along(condition) is not None

    def unless_jumped(self, condition: int, to_start: bool) -> int:
        """A condition on the position that also fails at the start, or at the end, of a step that jumps out of it."""
        graph, segments, marks = self._graph, self._segments, []
        for clause in (each for each in self._normal_form(self._tree(condition)) if self._clause(each) is not None):
            literals = _literals(clause)
            if list(clause) == literals and (least := segments.least(literals)) is not None:
                # If the other end fails too, the step is no jump.
                other_end = graph.extreme(MIN, [segments.failure(literal, int(to_start)) for literal in literals])
                mark = graph.add(Extreme(MAX, (least, other_end)))
                marks.append(self._next(mark) if to_start else mark)
                self.clauses[marks[-1]] = clause
                self.arrivals.add(mark)
        return graph.extreme(MIN, [condition, *marks])

    def describe(self, clause: Clause) -> tuple[f.Formula, int]:
        """The part of a clause that is about the position: as a formula, and as a primitive at the samples."""
        names = tuple(dict.fromkeys(literal.name for literal in _literals(clause)))
        where = self._built(clause, lambda leaf: None if isinstance(leaf, int) else self._segments.at_sample(leaf))
        assert where is not None
        return f.Or(names) if len(names) > 1 else names[0], where

    def _is_plain(self, tree: _Tree) -> bool:
        """Whether a tree is a conjunction of polygons to keep out of, and of discs."""
        if not isinstance(tree, _Junction):
            return isinstance(tree, Literal) and self._segments.is_round(tree)
        if tree.sign == MIN:
            return all(map(self._is_plain, tree.parts))
        return list(tree.parts) == (literals := _literals(tree.parts)) and len(self._segments.corners(literals)) > 0

    def _excludes(self, goal: int, kept: int) -> bool:
        """Whether all that ``kept`` forbids is polygons, each wholly beyond some side of the goal."""
        sides = [clause[0] for clause in self._normal_form(self._tree(goal)) if len(clause) == 1]
        lines = [side for side in sides if isinstance(side, Literal)]
        return all(
            list(clause) == (literals := _literals(clause)) and self._segments.lies_beyond(literals, lines)
            for clause in self._normal_form(self._tree(kept))
        )

    def _tree(self, number: int, name: f.Formula | None = None) -> _Tree:
        if name is None and number in self._literals:
            atom, sign = self._literals[number]
            name = atom if sign > 0 else ~atom
        if (number, name) not in self._trees:
            primitive, facts = self._graph.primitives[number], self._segments.facts(number)
            tree: _Tree = number
            if isinstance(primitive, Extreme) and (facts.degree or (facts.is_temporal and facts.reads_others)):
                tree = _Junction(primitive.sign, tuple(self._tree(operand, name) for operand in primitive.operands))
            elif isinstance(primitive, Margin) and facts.degree and name is not None:
                tree = self._pieces(self._segments.literal(primitive, name), _MOST_PIECES)
            self._trees[number, name] = tree
        return self._trees[number, name]

    def _pieces(self, literal: Literal, most: int) -> _Tree:
        """``abs(x) > 1`` as ``x > 1 | -x > 1``, and the like for min and max."""
        if most < 2 or not (split := self._segments.split(literal)):
            return literal
        sign, one, other = split
        # In a chain such as max(a, max(b, c)), one side is whole, and the other may take all the room.
        rooms = [most // 2 if self._segments.split(sibling) else most - 1 for sibling in (other, one)]
        return _Junction(sign, (self._pieces(one, rooms[0]), self._pieces(other, rooms[1])))

    def _normal_form(self, tree: _Tree) -> list[Clause]:
        if not isinstance(tree, _Junction):
            return [(tree,)]
        if tree not in self._normal_forms:
            forms = [self._normal_form(part) for part in tree.parts]
            if tree.sign == MIN:
                clauses = list(chain(*forms))
            else:
                if math.prod(map(len, forms)) > max(_MOST_CLAUSES, *map(len, forms)):
                    forms = [form if len(form) < 2 else [(part,)] for part, form in zip(tree.parts, forms, strict=True)]
                clauses = [tuple(dict.fromkeys(chain(*choice))) for choice in product(*forms)]
            self._normal_forms[tree] = [clause for clause in dict.fromkeys(clauses) if not _is_tautology(clause)]
        return self._normal_forms[tree]

    def _clause(self, clause: Clause) -> int | None:
        graph, segments, literals = self._graph, self._segments, _literals(clause)
        if not literals:
            return None
        if len(clause) == 1 and isinstance(clause[0], Literal) and segments.line(clause[0]) is not None:
            return None  # a half-plane that holds both ends holds the path

        def at_sample(leaf: Literal | int) -> int | None:
            if isinstance(leaf, Literal):
                return segments.at_sample(leaf)
            return None if segments.facts(leaf).is_temporal else leaf

        def on_the_way(leaf: int) -> int:
            """A duty counts from the step's end; or from its start, if the trigger was set off there already."""
            if not segments.facts(leaf).is_temporal:
                return leaf
            untriggered = self._built(clause, at_sample, missing_fails=True)
            from_start = graph.extreme(MIN, [leaf, None if untriggered is None else graph.negated(untriggered)])
            return graph.add(Extreme(MAX, (self._next(leaf), from_start)))

        is_flat = not any(isinstance(part, _Junction) for part in clause)
        if self._solid_edges and is_flat and all(x.holds_at_zero == is_outside(x.name) for x in literals):
            solid = [replace(literal, holds_at_zero=False) for literal in literals]
        else:
            solid = literals
        if is_flat and (least := segments.least(solid)) is not None:
            step = graph.extreme(MAX, [self._next(least), *(on_the_way(x) for x in clause if isinstance(x, int))])
        else:
            points = (
                self._built(clause, lambda x: on_the_way(x) if isinstance(x, int) else self._next(margins[x]))  # noqa: B023
                for margins in segments.critical_points(literals)
            )
            step = graph.extreme(MIN, dict.fromkeys(points))
        self.clauses[step] = clause
        return step

    def _built(
        self, clause: Clause, value: Callable[[Literal | int], int | None], missing_fails: bool = False
    ) -> int | None:
        """A clause with other values for its leaves. One with no value is left out, or else counts as false."""
        built: dict[_Tree, int | None] = {}

        def build(tree: _Tree) -> int | None:
            if not isinstance(tree, _Junction):
                return value(tree)
            if tree not in built:
                parts = [build(part) for part in tree.parts]
                is_void = parts.count(None) >= (1 if missing_fails and tree.sign == MIN else len(parts))
                built[tree] = None if is_void else self._graph.extreme(tree.sign, parts)
            return built[tree]

        return build(_Junction(MAX, clause))

    def _next(self, number: int) -> int:
        """A primitive's value at the next step. No path leaves the last sample, so there it is true."""
        return self._graph.add(Window(MIN, 1, 1, (self._graph.add(Pad(math.inf, (number,))),)))

    def _least(self, steps: Iterable[int | None]) -> int | None:
        distinct = dict.fromkeys(step for step in steps if step is not None)
        return self._graph.extreme(MIN, distinct) if distinct else None


def _literals(clause: Clause) -> list[Literal]:
    found: dict[_Tree, None] = {}
    pending = list(reversed(clause))
    while pending:
        if (tree := pending.pop()) not in found:
            found[tree] = None
            pending += reversed(tree.parts) if isinstance(tree, _Junction) else ()
    return [tree for tree in found if isinstance(tree, Literal)]


def _is_tautology(clause: Clause) -> bool:
    sides = {(part.terms, part.constant) for part in clause if isinstance(part, Literal)}
    closed = (part for part in clause if isinstance(part, Literal) and part.holds_at_zero)
    return any((tuple((term, -factor) for term, factor in part.terms), -part.constant) in sides for part in closed)
