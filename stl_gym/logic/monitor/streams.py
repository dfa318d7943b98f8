"""What a circuit can know of a formula's primitives at each step, before any later sample."""

from collections.abc import Mapping, Sequence

from stl_gym.logic.monitor.bounds import TimeInvariant
from stl_gym.logic.monitor.circuit import Circuit, Mask
from stl_gym.logic.semantics.primitives import Affine, Extreme, Input, Until, Window


class NotCausalError(Exception):
    """The formula offers a choice between futures that one stream of obligations cannot follow."""


class Streams:
    """Holds the primitives of ``graph`` that do not look ahead. ``known`` are the streams of its first inputs."""

    def __init__(self, circuit: Circuit, graph: TimeInvariant, known: Sequence[int], horizon: int | None) -> None:
        self._circuit, self._graph = circuit, graph
        self._inputs = [*known, circuit.exists, *(circuit.add(Mask(*span)) for span in graph.masks[1:])]
        self._lasts = [*(None for _ in known), horizon, *(last for _, last in graph.masks[1:])]
        self._streams: dict[int, int] = {}
        self._fixed: dict[int, tuple[int, int]] = {}  # a step after which a primitive is infinite, and its sign then
        self._analysed = 0

    def __contains__(self, number: int) -> bool:
        self._analyse()
        return number in self._streams

    def of(self, number: int, sign: int) -> int:
        """The stream of ``sign`` times a primitive. Raises `NotCausalError` if that looks ahead."""
        if number not in self:
            raise NotCausalError
        return self._circuit.signed(sign, self._streams[number])

    def holds_ahead(self, number: int, sign: int, skip: int = 1) -> int:
        """A stream: whether the masks alone make ``sign`` times a primitive true from ``skip`` steps ahead on."""
        self._analyse()
        step, value = self._fixed.get(number, (0, 0))
        return self._circuit.onwards(step + 1 - skip) if value == sign else self._circuit.false

    def _analyse(self) -> None:
        for number in range(self._analysed, len(self._graph.primitives)):
            primitive = self._graph.primitives[number]
            if isinstance(primitive, Input):
                self._streams[number] = self._inputs[primitive.column]
                if (last := self._lasts[primitive.column]) is not None:
                    self._fixed[number] = last, -1
                continue
            if fixed := _fixed_after(primitive, self._fixed):
                self._fixed[number] = fixed
            if all(operand in self._streams for operand in primitive.operands):
                operands = [self._streams[operand] for operand in primitive.operands]
                match primitive:
                    case Extreme(sign):
                        self._streams[number] = self._circuit.join(sign, *operands)
                    case Affine():
                        self._streams[number] = self._circuit.signed(-1, *operands)
                    case Window(_, 0, 0):
                        self._streams[number] = operands[0]
        self._analysed = len(self._graph.primitives)


def _fixed_after(primitive: object, fixed: Mapping[int, tuple[int, int]]) -> tuple[int, int] | None:
    """A step after which the masks alone make a primitive infinite, and its sign there."""
    match primitive:
        case Affine(operands=(operand,)) if operand in fixed:
            return fixed[operand][0], -fixed[operand][1]
        case Extreme(sign, operands):
            known = [fixed[operand] for operand in operands if operand in fixed]
            if deciding := [each for each in known if each[1] == sign]:
                return min(deciding)
            return max(known) if len(known) == len(operands) else None
        case Window(sign, first, last, (operand,)) if operand in fixed:
            step, value = fixed[operand]
            return step - (last if value == sign and last is not None else first), value
        case Until(first, _, (left, right)) if right in fixed:
            step, value = fixed[right]
            if value < 0 or not first:
                return step - first, value
            if left in fixed and fixed[left][1] > 0:
                return max(step - first, fixed[left][0]), value
    return None
