"""Users' numbers as arrays."""

from typing import Any

import numpy as np

from stl_gym.errors import StlGymError


def as_numbers(values: Any, what: str, dtype: type = np.float64) -> np.ndarray:
    """Users' ``values`` as a writable, C-contiguous array of ``dtype``, which is what the kernels are compiled for.

    ``what`` names the values in error messages.
    """
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise StlGymError(f"{what} must not have masked entries. Fill them in, or leave them out.")
    try:
        array: np.ndarray = np.asarray(values, dtype, order="C")
    except (TypeError, ValueError, RuntimeError) as error:  # the last from a tensor with gradients
        raise StlGymError(f"{what} must be an array of numbers: {error}") from None
    return array if array.flags.writeable else array.copy()


def broadcast(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    """Users' ``values`` as a read-only view of doubles with this ``shape``. ``what`` names them in error messages."""
    array = as_numbers(values, what)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise StlGymError(f"{what} have shape {array.shape}, which does not fit {shape}.") from None


def group_rows(labels: np.ndarray) -> tuple[np.ndarray, Any, Any]:
    """Group a batch's rows by their ``labels`` ``(rows,)``, so that one array operation can serve every group.

    Returns:
        The distinct labels ``(groups,)``; a table ``(groups, largest group)`` of row numbers, each group padded with
        its first row; and a pair of index arrays ``(rows,)`` that finds each row in that table.
    """
    used, first_rows, groups, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    places = np.empty(len(labels), int)
    places[np.argsort(groups, kind="stable")] = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    rows = np.repeat(first_rows[:, None], counts.max(), axis=1)
    rows[groups, places] = np.arange(len(labels))
    return used, rows, (groups, places)
