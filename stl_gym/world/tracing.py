"""Record a Python function's arithmetic, and refuse what a recording would get wrong."""

import inspect
import operator
import pickle
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.syntax.expression import Expression, Signal, as_expression

Step = Callable[..., Sequence[Any]]

_REPEATS = 20  # a fair coin gives the same this often once in a million


def _forwarded(function: Callable[..., Any], reflected: bool = False) -> Callable[..., "_Tracer"]:
    def method(*operands: Any) -> "_Tracer":
        return _Tracer(function(*map(_unwrapped, reversed(operands) if reflected else operands)))

    return method


class _Tracer:
    """An expression that cannot be compared or hashed. A bare one would answer ``u == 0`` and ``u in {0, 1}``."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    __add__, __radd__ = _forwarded(operator.add), _forwarded(operator.add, reflected=True)
    __sub__, __rsub__ = _forwarded(operator.sub), _forwarded(operator.sub, reflected=True)
    __mul__, __rmul__ = _forwarded(operator.mul), _forwarded(operator.mul, reflected=True)
    __truediv__, __rtruediv__ = _forwarded(operator.truediv), _forwarded(operator.truediv, reflected=True)
    __pow__, __neg__, __abs__ = _forwarded(operator.pow), _forwarded(operator.neg), _forwarded(abs)
    __rpow__ = _forwarded(operator.pow, reflected=True)

    def clip(self: Any, low: Any = None, high: Any = None, out: None = None) -> Any:
        """What ``np.clip`` calls."""
        above = self if low is None else np.maximum(self, low)
        return above if high is None else np.minimum(above, high)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "_Tracer":
        return _Tracer(self.expression.__array_ufunc__(ufunc, method, *map(_unwrapped, operands)))

    def __bool__(self) -> bool:
        return bool(self.expression)

    def _refuse(self, *others: Any) -> NoReturn:
        raise TypeError("a state or control cannot be compared or looked up")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse


def _unwrapped(value: Any) -> Any:
    return value.expression if isinstance(value, _Tracer) else value


def record(step: Step, names: Sequence[str]) -> tuple[Expression, ...]:
    """What one call of ``step`` computes from signals of these names."""
    try:
        return tuple(as_expression(_unwrapped(value)) for value in step(*(_Tracer(Signal(name)) for name in names)))
    except TypeError as error:
        raise StlGymError(
            f"The dynamics cannot be traced: {error}. They take one argument for each state and control, "
            "return the next states, and use NumPy's functions, with no comparisons and no `math`."
        ) from error


def trace_function(step: Step, names: Sequence[str]) -> tuple[Expression, ...]:
    """`record`, for a function whose parameters agree with the names and whose result depends on them alone."""
    _check_order(step, list(names))
    recordings, generator_states = set(), set()
    for _ in range(_REPEATS):
        recordings.add(record(step, names))
        generator_states.add(_generator_states(step))
    # A rare event shows only in its generator. That moves in every call, unlike one that another thread draws on.
    if len(recordings) > 1 or len(generator_states) == _REPEATS:
        raise StlGymError(
            "The dynamics draw random numbers, or change from call to call, and tracing would freeze one call. "
            'For random disturbances, give the world `noise`, as in World(..., noise={"x": 0.1}).'
        )
    return recordings.pop()


def _check_order(step: Step, names: list[str]) -> None:
    """Matching by name would leave open in which order the next states are returned."""
    try:
        parameters = inspect.signature(step).parameters.values()
    except (TypeError, ValueError):
        return
    positional = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    for position, parameter in enumerate(positional):
        if parameter in names and names[position : position + 1] != [parameter]:
            raise StlGymError(
                f"The dynamics take ({', '.join(positional)}), but the states and controls are ({', '.join(names)}), "
                f"so {parameter!r} would get another's value. List them in the order of the function's parameters."
            )


def _generator_states(step: Step) -> bytes:
    """The state of the global random generators, and of those that the function names."""
    named: list[Any] = []
    with suppress(TypeError, ValueError):  # not a plain function
        variables = inspect.getclosurevars(step)
        named = [*variables.nonlocals.values(), *variables.globals.values(), *(step.__defaults__ or ())]
    own = [value for value in named if type(value) in (np.random.Generator, np.random.RandomState, random.Random)]
    return pickle.dumps([random.getstate(), np.random.get_state(), own])
