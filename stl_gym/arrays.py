"""Users' numbers as arrays."""

from typing import Any

import numpy as np

from stl_gym.errors import StlGymError


def as_numbers(values: Any, what: str, dtype: type = np.float64) -> np.ndarray:
    """The one kind of array that the kernels are compiled for."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise StlGymError(f"{what} must not have masked entries. Fill them in, or leave them out.")
    try:
        array: np.ndarray = np.asarray(values, dtype, order="C")
    except (TypeError, ValueError, RuntimeError) as error:  # the last from a tensor with gradients
        raise StlGymError(f"{what} must be an array of numbers: {error}") from None
    return array if array.flags.writeable else array.copy()


def broadcast(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = as_numbers(values, what)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise StlGymError(f"{what} have shape {array.shape}, which does not fit {shape}.") from None
