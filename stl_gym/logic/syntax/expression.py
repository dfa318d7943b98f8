"""Arithmetic over named signals: the one graph behind predicates and dynamics.

Python's operators and NumPy's functions on `Signal` objects build it. ``==`` compares trees, not values.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.syntax.node import Node, node, require_name, walk
from stl_gym.logic.syntax.spellings import ATOM, POWER, PRODUCT, SIGN, SUM, quote

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.absolute,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "min": np.minimum,
    "max": np.maximum,
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "prev": lambda x: np.concatenate([x[..., :1], x[..., :-1]], axis=-1) if np.ndim(x) else x,  # time is the last axis
}
_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "neg": SIGN, "pow": POWER}
_CHAINS = {name: kin for kin in (("+", "-"), ("*", "/")) for name in kin}
_UFUNCS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "neg": np.negative,
    **FUNCTIONS,
}
_UFUNC_NAMES = {ufunc: name for name, ufunc in _UFUNCS.items()}
_ARITY = {name: getattr(ufunc, "nin", 1) for name, ufunc in _UFUNCS.items()} | {"clip": 3}
SMALL_POWERS = range(1, 17)  # these are products, which every back end has and paths judge exactly


def _method(name: str, reflected: bool = False) -> Callable[..., "Expression"]:
    def method(*operands: Any) -> "Expression":
        return apply(name, *(reversed(operands) if reflected else operands))

    return method


class Expression(Node):
    """A real number at each step."""

    __add__, __radd__ = _method("+"), _method("+", reflected=True)
    __sub__, __rsub__ = _method("-"), _method("-", reflected=True)
    __mul__, __rmul__ = _method("*"), _method("*", reflected=True)
    __truediv__, __rtruediv__ = _method("/"), _method("/", reflected=True)
    __neg__, __abs__ = _method("neg"), _method("abs")
    __rpow__ = _method("pow", reflected=True)

    def __pow__(self, exponent: "Expression | float") -> "Expression":
        if exponent not in SMALL_POWERS:
            return apply("pow", self, exponent)
        return self if exponent == 1 else self ** (exponent - 1) * self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "Expression":
        require_known("function", _UFUNC_NAMES.get(ufunc, ufunc.__name__), _UFUNCS)
        return apply(_UFUNC_NAMES[ufunc], *operands)

    def __bool__(self) -> bool:
        raise StlGymError("A signal has no truth value. Use np.minimum and np.maximum in place of `if`.")


@node
class Number(Expression):
    """A finite constant."""

    value: float

    def __post_init__(self) -> None:
        if not isinstance(self.value, Real) or not math.isfinite(self.value):
            raise StlGymError(f"Expected a finite number, not {self.value!r}.")
        object.__setattr__(self, "value", float(self.value) + 0.0)  # adding 0 turns -0 into 0

    def _precedence(self) -> int:
        return SIGN if self.value < 0 else ATOM

    def _spell(self) -> str:
        return repr(self.value).removesuffix(".0")


@node
class Signal(Expression):
    """The value of the signal of this name."""

    name: str

    def __post_init__(self) -> None:
        require_name(self.name)

    def _spell(self) -> str:
        return quote(self.name)


@node
class Operation(Expression):
    """One of `OPERATORS` or `FUNCTIONS`. Make it with `apply` or with Python's operators."""

    name: str
    operands: tuple[Expression, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.operands

    @property
    def earlier(self) -> "Operation | None":
        """The link before this one in a chain of sums or of products: ``a + b`` in ``a + b - c``."""
        left = self.operands[0]
        return left if isinstance(left, Operation) and left.name in _CHAINS.get(self.name, ()) else None

    def chain(self) -> list["Operation"]:
        """The links up to this one. A chain counts as one level however long, so loop over it: never recurse."""
        links = [self]
        while (link := links[-1].earlier) is not None:
            links.append(link)
        return links[::-1]

    def _nesting(self) -> int:
        earlier = self.earlier
        return super()._nesting() if earlier is None else max(earlier.depth, 1 + self.operands[1].depth)

    def _precedence(self) -> int:
        return _PRECEDENCE.get(self.name, ATOM)

    def _spell(self) -> str:
        if self.name == "pow":
            return f"{self.operands[0]._as_operand(ATOM)}^{self.operands[1]._as_operand(SIGN)}"
        if self.name in FUNCTIONS:
            return f"{self.name}({', '.join(map(str, self.operands))})"
        if self.name == "neg":
            return "-" + self.operands[0]._as_operand(SIGN)
        level, links = self._precedence(), self.chain()
        rest = [f" {link.name} {link.operands[1]._as_operand(level + 1)}" for link in links]
        return links[0].operands[0]._as_operand(level) + "".join(rest)

    def __reduce__(self) -> tuple[Any, ...]:
        first, *rest = self.chain()
        return _joined, (first._values(), [(link.name, link.operands[1]) for link in rest])


def _joined(first: tuple[Any, ...], rest: Sequence[tuple[str, Expression]]) -> Operation:
    whole = Operation(*first)
    for name, operand in rest:
        whole = Operation(name, (whole, operand))
    return whole


def as_expression(value: Expression | float) -> Expression:
    """A number as a `Number`. An expression passes through."""
    return value if isinstance(value, Expression) else Number(value)


def apply(name: str, *operands: Expression | float) -> Expression:
    """The expression that applies ``name``, a key of `OPERATORS` or `FUNCTIONS`, to the operands."""
    require_known("function", name, _UFUNCS)
    if len(operands) != _ARITY[name]:
        raise StlGymError(f"{name} takes {_ARITY[name]} argument(s), not {len(operands)}.")
    if name == "neg" and isinstance(operands[0], Number):
        return Number(-operands[0].value)
    return Operation(name, tuple(map(as_expression, operands)))


def evaluate(
    expressions: Sequence[Expression],
    signals: Mapping[str, Any],
    functions: Mapping[str, Callable[..., Any]] = FUNCTIONS,
) -> list[Any]:
    """The value of each expression, given the ``signals`` by name as arrays that broadcast together.

    With another library's ``functions``, the signals can be of its types.
    """
    values: dict[Node, Any] = {}
    for part in walk(expressions):
        match part:
            case Number(value):
                values[part] = value
            case Signal(name):
                values[part] = signals[name]
            case Operation(name, operands):
                inputs = [values[operand] for operand in operands]
                if all(type(value) is float for value in inputs):  # torch's functions refuse plain numbers
                    with np.errstate(all="ignore"):
                        values[part] = float(_UFUNCS[name](*inputs))
                    if not math.isfinite(values[part]):
                        raise StlGymError(f"{part} has no finite value.")
                else:
                    values[part] = (OPERATORS.get(name) or functions[name])(*inputs)
    return [values[expression] for expression in expressions]
