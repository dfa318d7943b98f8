"""Which primitive stands for each subformula, so that results can be told in the formula's own terms."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stl_gym.logic import formula as f
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.lowering import End, Lowering

_CONNECTIVES = f.Not | f.Junction | f.Implies | f.Iff


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A subformula in its place, which settles its sign and how steps past the end count."""

    formula: f.Formula
    sign: int  # the primitive is the robustness times this
    primitive: int
    padded: bool  # its windows may pass the end of the trace
    operands: tuple["Occurrence", ...]  # none for an atom


class Entry(NamedTuple):
    """An occurrence as listed for a reader, with its depth in the formula's tree."""

    use: Occurrence
    depth: int
    inner: bool  # it lies inside a temporal operator


def _among(uses: Sequence[Occurrence], children: Container[object]) -> Iterator[Occurrence]:
    """The uses of a formula's own operands, also where its definition puts other operators in between."""
    for use in uses:
        yield from [use] if use.formula in children else _among(use.operands, children)


class SubformulaGraph(Lowering):
    """The primitives of one formula, as `Lowering` makes them, with its tree of occurrences under ``root``."""

    def __init__(
        self, formula: f.Formula, signals: Sequence[str], regions: Mapping[str, f.Formula], length: int, rules: Rules
    ) -> None:
        super().__init__(signals, regions, length, rules)
        self._uses: dict[tuple[f.Formula, int, End], Occurrence] = {}
        self._asked: list[list[Occurrence]] = [[]]  # what each lowering in progress has asked for
        self.add_formula(formula)
        self.root = self._asked[0][0]

    def _lower(self, formula: f.Formula, sign: int, end: End) -> int:
        key = formula, sign, end
        if key not in self._uses:
            self._asked.append([])
            primitive = super()._lower(formula, sign, end)
            places = {child: place for place, child in enumerate(formula.children)}
            operands = list(dict.fromkeys(_among(self._asked.pop(), places)))
            operands.sort(key=lambda use: places[use.formula])
            self._uses[key] = Occurrence(formula, sign, primitive, end is not End.UNREACHED, tuple(operands))
        self._asked[-1].append(self._uses[key])
        return self._uses[key].primitive

    def entries(self) -> list[Entry]:
        """The subformulas in reading order, each before its operands. A repeated one is listed once."""
        found: dict[tuple[f.Formula, bool], Entry] = {}
        pending = [Entry(self.root, 0, False)]
        while pending:
            use, depth, inner = entry = pending.pop()
            if found.setdefault((use.formula, inner), entry) is entry:
                inner = inner or not isinstance(use.formula, _CONNECTIVES)
                pending += [Entry(operand, depth + 1, inner) for operand in reversed(use.operands)]
        return list(found.values())
