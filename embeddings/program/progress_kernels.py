"""The monitor's progress on each leaf of a program.

It evaluates the formula with the past as it was, and with made-up futures, four at once. If a leaf is worth
``k`` at ``k`` steps from now, the result is the latest step by which it must first hold: its deadline. If it is
worth ``-k``, the result tells the earliest step at which it can be done with: its finish.
"""

from typing import Any

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel, routine
from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.program_layout import BEYOND, FIRST, LAST, NODE_COLUMNS, OPERATOR, PARENT, REGION

Lanes = tuple[Any, Any, Any, Any]  # a value in each of the four futures
Window = tuple[int, int, int, int]  # the steps to compute, and the offsets to read; both ends count

_TRUE = np.float32(1e6)
# What is known of each node: the row after its subtree, the steps at which it is read, the highest node above it
# that is read at step 0 only and is no `and` or `or`, and whether it can still change the verdict.
_END, _START, _STOP, _CLAUSE, _OPEN = range(5)
# The rows of values after the nodes': true, false, an until's wait for its window, and room for `_sliding_until`.
_TOP, _BOTTOM, _WAIT, _SPARE = range(layout.MOST_NODES, layout.MOST_NODES + 4)


def workspace(horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """The ``values`` and ``facts`` that `track` needs. One more step stands for all past the end."""
    values = np.zeros((_SPARE + 1, horizon + 2, 4), np.float32)
    values[_TOP], values[_BOTTOM] = _TRUE, -_TRUE
    return values, np.empty((layout.MOST_NODES, 5), np.int64)


@inline
def _pick(sign: int, a: float, b: float) -> float:
    return (a if a > b else b) if sign > 0 else (a if a < b else b)


@inline
def _fold(sign: int, a: Lanes, b: Lanes) -> Lanes:
    return _pick(sign, a[0], b[0]), _pick(sign, a[1], b[1]), _pick(sign, a[2], b[2]), _pick(sign, a[3], b[3])


@inline
def _all(sign: float) -> Lanes:
    truth = _TRUE * np.float32(sign)
    return truth, truth, truth, truth


@inline
def _get(row: Pointer, t: int) -> Lanes:
    return row[4 * t], row[4 * t + 1], row[4 * t + 2], row[4 * t + 3]


@inline
def _put(row: Pointer, t: int, lanes: Lanes) -> None:
    row[4 * t], row[4 * t + 1], row[4 * t + 2], row[4 * t + 3] = lanes


@routine
def _index_tree(nodes: Pointer, facts: np.ndarray, horizon: int) -> int:
    """Fill in the facts that follow from the tree alone, and return its size."""
    count = 0
    while count < layout.MOST_NODES and nodes[count * NODE_COLUMNS + OPERATOR] != 0:
        start, stop, clause, parent = 0, 0, -1, int(nodes[count * NODE_COLUMNS + PARENT])
        if count:
            above = at(nodes, parent * NODE_COLUMNS)
            is_kept = abs(above[OPERATOR]) == layout.UNTIL and count == parent + 1
            start = facts[parent, _START] + (0 if is_kept else int(above[FIRST]))
            stop, clause = min(facts[parent, _STOP] + int(above[LAST]) - is_kept, horizon), facts[parent, _CLAUSE]
        if clause < 0 and abs(nodes[count * NODE_COLUMNS + OPERATOR]) != layout.OR:
            clause = count
        facts[count, _END], facts[count, _START], facts[count, _STOP] = count + 1, start, stop
        facts[count, _CLAUSE] = clause
        count += 1
    for node in range(count - 1, 0, -1):
        parent = int(nodes[node * NODE_COLUMNS + PARENT])
        facts[parent, _END] = max(facts[parent, _END], facts[node, _END])
    return count


@inline
def _sliding_until(out: Pointer, kept: Pointer, taken: Pointer, spare: np.ndarray, window: Window, sign: int) -> None:
    """The extreme of ``taken`` over each step's window, for as long as ``kept`` holds in it.

    A window is split at a pivot. The part after it is looked up, and the part before it grows by a step at a time,
    so the cost does not depend on the window's width.
    """
    (start, stop, first, last), after, past_the_end = window, at(spare, 0), len(spare) - 1
    pivot, reached, best, held = len(spare), 0, _all(-sign), _all(sign)
    for t in range(stop, start - 1, -1):
        low, high = min(t + first, past_the_end), min(t + last, past_the_end)
        if high < pivot:
            pivot, best, held = low, _all(-sign), _all(sign)
            found, lasting = best, held
            for step in range(low, high + 1):
                found = _fold(sign, found, _fold(-sign, lasting, _get(taken, step)))
                lasting = _fold(-sign, lasting, _get(kept, step))
                _put(after, step, found)
        elif low < reached:
            best = _fold(sign, _get(taken, low), _fold(-sign, _get(kept, low), best))
            held = _fold(-sign, _get(kept, low), held)
        _put(out, t, _fold(sign, best, _fold(-sign, held, _get(after, high))))
        reached = low


@routine
def _windows(values: np.ndarray, node: int, kept: int, taken: int, window: Window, sign: int) -> None:
    size = 4 * values.shape[1]
    out, held, found = at(values, node * size), at(values, kept * size), at(values, taken * size)
    if sign > 0:  # a constant sign leaves no branch in the loops
        _sliding_until(out, held, found, values[_SPARE], window, 1)
    else:
        _sliding_until(out, held, found, values[_SPARE], window, -1)


@inline
def _join(out: Pointer, operand: Pointer, start: int, stop: int, sign: int) -> None:
    for i in range(4 * start, 4 * stop + 4):
        out[i] = _pick(sign, out[i], operand[i])


@routine
def _evaluate(
    nodes: Pointer, facts: np.ndarray, values: np.ndarray, margins: np.ndarray, now: int, root: int, target: int
) -> None:
    """With a ``target`` leaf, the lanes are its four times. With -1, lane 0 is the best case and lane 1 the worst."""
    size = 4 * values.shape[1]
    for node in range(facts[root, _END] - 1, root - 1, -1):
        row, out = at(nodes, node * NODE_COLUMNS), at(values, node * size)
        kind, sign = int(abs(row[OPERATOR])), 1 if row[OPERATOR] > 0 else -1
        start, stop, first, last = facts[node, _START], facts[node, _STOP], int(row[FIRST]), int(row[LAST])
        _put(out, len(margins), _all(row[BEYOND]))
        if kind == layout.INSIDE:
            for t in range(start, min(stop, now) + 1):
                _put(out, t, _all(sign if margins[t, int(row[REGION])] > 0 else -sign))
            alone = _all(-sign)[0]  # "alone" supposes that the vehicle is in no other region
            for t in range(max(start, now + 1), stop + 1):
                ahead = np.float32(t - now)
                other = _TRUE, _TRUE if target >= 0 else -_TRUE, alone, alone
                _put(out, t, (ahead, -ahead, ahead, -ahead) if node == target else other)
        elif kind == layout.OR:
            for t in range(start, stop + 1):
                _put(out, t, _all(-sign))
            child = node + 1
            while child < facts[node, _END]:
                _join(out, at(values, child * size), start, stop, sign)
                child = facts[child, _END]
        elif kind == layout.EVENTUALLY:
            _windows(values, node, _TOP if sign > 0 else _BOTTOM, node + 1, (start, stop, first, last), sign)
        else:
            _windows(values, node, node + 1, facts[node + 1, _END], (start, stop, first, last), sign)
            if first:  # the left side holds until the window opens, too
                _windows(values, _WAIT, _BOTTOM if sign > 0 else _TOP, node + 1, (start, stop, 0, first - 1), -sign)
                _join(out, at(values, _WAIT * size), start, stop, -sign)


@kernel
def track(rows: np.ndarray, margins: np.ndarray, now: int, values: np.ndarray, facts: np.ndarray) -> None:
    """Fill the leaves' table at the end of each row.

    Args:
        rows: ``(episodes, columns)``, each ending with a program's vector.
        margins: the regions' robustness ``(episodes, horizon + 1, regions)``, known up to the step ``now``.
        now: the present step.
        values, facts: scratch arrays from `workspace`.
    """
    for episode in range(len(rows)):
        nodes, past = at(rows, (episode + 1) * rows.shape[1] - layout.SIZE), margins[episode]
        count, leaf = _index_tree(nodes, facts, margins.shape[1] - 1), at(nodes, layout.LEAVES_FROM)
        _evaluate(nodes, facts, values, past, now, 0, -1)
        for node in range(count):
            is_open = node == 0 or facts[int(nodes[node * NODE_COLUMNS + PARENT]), _OPEN] > 0
            if facts[node, _CLAUSE] < 0 or facts[node, _CLAUSE] == node:
                # When one part of the whole has failed, the others are still worth doing.
                is_whole = node == 0 and facts[node, _CLAUSE] < 0
                is_open &= values[node, 0, 1] < 0 and (values[node, 0, 0] > 0 or is_whole)
            facts[node, _OPEN] = is_open
        for node in range(count):
            row = at(nodes, node * NODE_COLUMNS)
            if abs(row[OPERATOR]) != layout.INSIDE:
                continue
            for column in range(layout.LEAF_COLUMNS):
                leaf[column] = 0
            leaf[layout.MARGIN] = row[OPERATOR] * past[now, int(row[REGION])]
            if facts[node, _OPEN] and facts[node, _STOP] >= max(now + 1, facts[node, _START]):
                leaf[layout.LIVE] = 1
                leaf[layout.OPENS], leaf[layout.CLOSES] = max(facts[node, _START] - now, 1), facts[node, _STOP] - now
                _evaluate(nodes, facts, values, past, now, facts[node, _CLAUSE], node)
                for lane in range(4):
                    steps = values[facts[node, _CLAUSE], 0, lane]
                    settled = layout.NOT_NEEDED if steps > 0 else layout.NOT_ENOUGH
                    leaf[layout.DEADLINE + lane] = abs(steps) if abs(steps) < _TRUE else settled
            leaf = at(leaf, layout.LEAF_COLUMNS)
