"""The least value that margins take along one straight step, in closed form.

These definitions take any library's ``min``, ``max`` and ``abs``. `step_kernels` has their compiled twins.
"""

from collections.abc import Callable, Mapping
from typing import Any

Functions = Mapping[str, Callable[..., Any]]

TINY = 1e-12  # stands in for a divisor of 0, as on a step of length 0


def two_lines(functions: Functions, a0: Any, a1: Any, b0: Any, b1: Any) -> Any:
    """The least of ``max(a, b)``, where each goes linearly from its first value to its second."""
    least, greatest, before, after = functions["min"], functions["max"], *map(functions["abs"], (a0 - b0, a1 - b1))
    share = before / greatest(before + after, TINY)  # where the two meet, if they do
    meeting = greatest(a0 + share * (a1 - a0), b0 + share * (b1 - b0))
    return least(least(greatest(a0, b0), greatest(a1, b1)), meeting)


def parabola(functions: Functions, start: Any, middle: Any, end: Any) -> Any:
    """The least value of the parabola through three equally spaced values, between the outer two."""
    least, greatest, curvature = functions["min"], functions["max"], 2 * (start + end) - 4 * middle
    linear = end - start - curvature
    share = least(greatest(-linear / greatest(2 * curvature, TINY), 0.0), 1.0)
    return least(least(start, end), start + share * (linear + share * curvature))


STEP_MINIMA: dict[str, Callable[..., Any]] = {"two_lines": two_lines, "parabola": parabola}
