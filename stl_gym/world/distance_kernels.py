"""The signed distance from straight steps to the nearest of many convex pieces, by a bounding volume hierarchy.

Node 1 of ``boxes`` is the root, and node k has the children 2k and 2k + 1. The second half are the pieces' own.
A piece has the rows from ``firsts[piece]`` to ``firsts[piece + 1]`` of ``sides``: a corner, then the outward normal
of the side that begins there.
"""

import math

import numpy as np

from stl_gym.compiled.jit import inline, kernel, routine

# A distance, where on the step it is taken, and the direction in which moving that point increases it.
Contact = tuple[float, float, float, float]


@inline
def _box_bound(boxes: np.ndarray, node: int, x: float, y: float, dx: float, dy: float, nx: float, ny: float) -> float:
    """A lower bound on the distance to a box, which is 0 or less if they may touch."""
    cx, cy = 0.5 * (boxes[node, 0] + boxes[node, 1]), 0.5 * (boxes[node, 2] + boxes[node, 3])
    hx, hy = 0.5 * (boxes[node, 1] - boxes[node, 0]), 0.5 * (boxes[node, 3] - boxes[node, 2])
    across = max(boxes[node, 0] - max(x, x + dx), min(x, x + dx) - boxes[node, 1], 0.0)
    up = max(boxes[node, 2] - max(y, y + dy), min(y, y + dy) - boxes[node, 3], 0.0)
    aside = abs((cx - x) * nx + (cy - y) * ny) - hx * abs(nx) - hy * abs(ny)
    return max(math.sqrt(across * across + up * up), aside - 1e-12 * (hx + hy)) if hx >= 0 else math.inf


@inline
def _nearest_share(px: float, py: float, dx: float, dy: float) -> float:
    """Where on the segment from 0 to d the point p is nearest."""
    squared = dx * dx + dy * dy
    return min(max((px * dx + py * dy) / squared, 0.0), 1.0) if squared > 0 else 0.0


@inline
def _separation(
    sides: np.ndarray, first: int, stop: int, x: float, y: float, dx: float, dy: float, nx: float, ny: float
) -> Contact:
    """The widest gap along a side's normal or the step's own. Below 0, it is the depth of the overlap."""
    best, low, high, at_low, at_high = (-math.inf, 0.0, 0.0, 0.0), math.inf, -math.inf, first, first
    for k in range(first, stop):
        ox, oy = x - sides[k, 0], y - sides[k, 1]
        rise = dx * sides[k, 2] + dy * sides[k, 3]
        gap = ox * sides[k, 2] + oy * sides[k, 3] + min(rise, 0.0)
        if gap > best[0]:
            best = (gap, 1.0 if rise < 0 else 0.0, sides[k, 2], sides[k, 3])
        aside = ox * nx + oy * ny
        low, at_low = (aside, k) if aside < low else (low, at_low)
        high, at_high = (aside, k) if aside > high else (high, at_high)
    if max(low, -high) > best[0] and (nx != 0 or ny != 0):  # a step of length 0 has no normal
        corner, sign = (at_low, 1.0) if low > -high else (at_high, -1.0)
        best = (
            max(low, -high),
            _nearest_share(sides[corner, 0] - x, sides[corner, 1] - y, dx, dy),
            sign * nx,
            sign * ny,
        )
    return best


@inline
def _distance(sides: np.ndarray, first: int, stop: int, x: float, y: float, dx: float, dy: float) -> Contact:
    """For a step and a piece that do not overlap."""
    least, share, ux, uy = math.inf, 0.0, 0.0, 0.0
    for k in range(first, stop):
        cx, cy, following = sides[k, 0], sides[k, 1], k + 1 if k + 1 < stop else first
        ex, ey = sides[following, 0] - cx, sides[following, 1] - cy
        for part in range(3):  # the corner against the step, then each of the step's ends against the side
            on_step = _nearest_share(cx - x, cy - y, dx, dy) if part == 2 else float(part)
            px, py = x + on_step * dx - cx, y + on_step * dy - cy
            on_side = 0.0 if part == 2 else _nearest_share(px, py, ex, ey)
            px, py = px - on_side * ex, py - on_side * ey
            if 0 < on_side < 1:  # exact, however long the side
                height = (x + on_step * dx - cx) * sides[k, 2] + (y + on_step * dy - cy) * sides[k, 3]
                px, py = height * sides[k, 2], height * sides[k, 3]
            if px * px + py * py < least:
                least, share, ux, uy = px * px + py * py, on_step, px, py
    length = math.sqrt(least)
    return (length, share, ux / length, uy / length) if length > 0 else (0.0, share, 0.0, 0.0)


@routine
def _contact(
    sides: np.ndarray,
    first: int,
    stop: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    nx: float,
    ny: float,
    enough: float,
) -> Contact:
    if stop - first > 1:
        gap = _separation(sides, first, stop, x, y, dx, dy, nx, ny)
        if gap[0] <= 0 or gap[0] >= enough:
            return gap
    return _distance(sides, first, stop, x, y, dx, dy)


@kernel
def nearest(
    boxes: np.ndarray,
    sides: np.ndarray,
    firsts: np.ndarray,
    roundings: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    floor: float,
    cap: float,
    contacts: np.ndarray,
    pieces: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Fill each step's `Contact` and its nearest piece, or ``cap`` and -1. A search ends once it is below ``floor``."""
    leaves, hint = len(boxes) // 2, 0
    for i in range(len(starts)):
        x, y, dx, dy = starts[i, 0], starts[i, 1], ends[i, 0] - starts[i, 0], ends[i, 1] - starts[i, 1]
        length = math.sqrt(dx * dx + dy * dy)
        nx, ny = (dy / length, -dx / length) if length > 0 else (0.0, 0.0)
        best, found, depth = (cap, 0.0, 0.0, 0.0), -1, 2
        stack[0], stack[1] = 1, leaves + hint  # the last step's nearest piece prunes most of the tree
        while depth and best[0] >= floor:
            depth -= 1
            node = stack[depth]
            piece, bound = node - leaves, _box_bound(boxes, node, x, y, dx, dy, nx, ny)
            if bound > 0 and bound >= best[0]:
                continue
            if node < leaves:
                left = _box_bound(boxes, 2 * node, x, y, dx, dy, nx, ny)
                nearer = 2 * node + (_box_bound(boxes, 2 * node + 1, x, y, dx, dy, nx, ny) < left)
                stack[depth], stack[depth + 1] = nearer ^ 1, nearer
                depth += 2
            elif piece != found and piece < len(roundings):
                rounding = roundings[piece]
                contact = _contact(sides, firsts[piece], firsts[piece + 1], x, y, dx, dy, nx, ny, best[0] + rounding)
                if contact[0] - rounding < best[0]:
                    best, found = (contact[0] - rounding, contact[1], contact[2], contact[3]), piece
        contacts[i, 0], contacts[i, 1], contacts[i, 2], contacts[i, 3] = best
        pieces[i], hint = found, max(found, 0)
