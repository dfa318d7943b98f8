"""Linear-time loops over piecewise-constant signals. Each writes its pieces to ``starts`` and ``values``, with equal
neighbours joined, and returns their number."""

import math

import numpy as np

from stl_gym.compiled.jit import inline, kernel

SINCE = 0  # beside `MAX` and `MIN`, a way to combine two signals
_NEVER = np.iinfo(np.int64).max


@inline
def _append(starts: np.ndarray, values: np.ndarray, count: int, start: int, value: float) -> int:
    if count and values[count - 1] == value:
        return count
    starts[count], values[count] = start, value
    return count + 1


@kernel
def combine(
    way: int,
    left_starts: np.ndarray,
    left: np.ndarray,
    right_starts: np.ndarray,
    right: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
) -> int:
    """The greater or the lesser of two signals, or `SINCE`: ``value = max(right, min(left, value before))``."""
    i = j = count = 0
    now, value = min(left_starts[0], right_starts[0]), -math.inf
    while now != _NEVER:
        one, other = left[i], right[j]
        value = max(other, min(one, value)) if way == SINCE else way * max(way * one, way * other)
        count = _append(starts, values, count, now, value)
        next_left = left_starts[i + 1] if i + 1 < len(left) else _NEVER
        next_right = right_starts[j + 1] if j + 1 < len(right) else _NEVER
        now = min(next_left, next_right)
        i += next_left == now
        j += next_right == now
    return count


@kernel
def slide(
    sign: int,
    first: int,
    last: int,
    start: int,
    stop: int,
    source_starts: np.ndarray,
    source: np.ndarray,
    queue: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
) -> int:
    """The extreme over ``[t + first, t + last]``, for t from ``start`` to ``stop``.

    ``queue`` holds the pieces in the window that no later one beats (Lemire's monotonic wedge).
    """
    head = tail = entered = count = 0
    now, pieces = start, len(source)
    while now <= stop:
        while entered < pieces and (entered == 0 or source_starts[entered] - last <= now):
            while tail > head and sign * source[queue[tail - 1]] <= sign * source[entered]:
                tail -= 1
            queue[tail] = entered
            tail += 1
            entered += 1
        while queue[head] + 1 < pieces and source_starts[queue[head] + 1] - first <= now:
            head += 1
        best = queue[head]
        count = _append(starts, values, count, now, source[best])
        entry = source_starts[entered] - last if entered < pieces else _NEVER
        now = min(entry, source_starts[best + 1] - first if best + 1 < pieces else _NEVER)
    return count
