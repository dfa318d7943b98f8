"""Users' plain data as typed values. msgspec does the checking, and each type's description words the error."""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from stl_gym.errors import StlGymError, require_known

_LARGEST = 1e100  # so that a square is still finite

Finite = Annotated[float, Meta(gt=-_LARGEST, lt=_LARGEST, description="a finite number")]
Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max, description="a number above 0")]
NonNegative = Annotated[float, Meta(ge=0, le=sys.float_info.max, description="a number, 0 or more")]
Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
PositiveShare = Annotated[float, Meta(gt=0, le=1, description="a number above 0 and at most 1")]
Whole = Annotated[int, Meta(ge=0, description="a whole number of at least 0")]


def finite_numbers(count: int) -> Any:
    """The type of a list of ``count`` finite numbers, which becomes a tuple."""
    return Annotated[tuple[(Finite,) * count], Meta(description=f"a list of {count} finite numbers")]  # type: ignore[misc]


def validated(value: Any, kind: Any, what: str) -> Any:
    """Convert a value to a type that has a description.

    Args:
        value: plain data. NumPy's numbers and arrays count as Python's.
        kind: ``Annotated[type, Meta(..., description=...)]``.
        what: the value's name, for the error.

    Returns:
        The value as that type.
    """
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=_from_numpy), kind)
    except (msgspec.ValidationError, TypeError, OverflowError):
        raise StlGymError(f"{what} must be {_description(kind)}, not {value!r}.") from None


def require_keys(data: Mapping[str, Any], required: tuple[str, ...], optional: tuple[str, ...] = ()) -> None:
    """Raise if a table lacks a ``required`` key, or has one that is neither that nor ``optional``."""
    for key in data:
        require_known("key", key, required + optional)
    for key in required:
        if key not in data:
            raise StlGymError(f"The key {key!r} is missing.")


@cache
def _description(kind: Any) -> str:
    return next(meta.description for meta in reversed(kind.__metadata__) if meta.description)


def _from_numpy(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError
    return value.tolist()
