"""Arrange the rows of a batch by their owners, so that one array operation can serve every owner."""

from typing import Any

import numpy as np


def seat_by_owner(owners: np.ndarray) -> tuple[np.ndarray, Any, Any]:
    """The owners in use, a table ``(owners, seats)`` of their rows, and each row's place in that table.

    An owner's first row also fills its spare seats.
    """
    used, first_rows, tables, counts = np.unique(owners, return_index=True, return_inverse=True, return_counts=True)
    seats = np.empty(len(owners), int)
    seats[np.argsort(tables, kind="stable")] = np.arange(len(owners)) - np.repeat(counts.cumsum() - counts, counts)
    rows = np.repeat(first_rows[:, None], counts.max(), axis=1)
    rows[tables, seats] = np.arange(len(owners))
    return used, rows, (tables, seats)
