"""Calling a kernel without Numba's dispatcher, whose look at the types takes longer than a short job does."""

from collections.abc import Callable, Sequence
from typing import Any

import numba

_ENTRY_POINTS: dict[Any, Callable[..., Any]] = {}


def entry_point(kernel: Any, arguments: Sequence[Any]) -> Callable[..., Any]:
    """The kernel's compiled code. Nothing checks its arguments, so every call must have the types of the first."""
    if kernel not in _ENTRY_POINTS:
        _ENTRY_POINTS[kernel] = kernel.compile(tuple(map(numba.typeof, arguments)))
    return _ENTRY_POINTS[kernel]
