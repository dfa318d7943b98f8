"""The monitor's progress on each leaf of a program.

It evaluates the formula with the past as it was, and with made-up futures, four at once. If a leaf is worth
``k`` at ``k`` steps from now, the result is the latest step by which it must first hold: its deadline. If it is
worth ``-k``, the result tells the earliest step at which it can be done with: its finish.
"""

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel, routine
from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.program_layout import BEYOND, FIRST, LAST, NODE_COLUMNS, OPERATOR, PARENT, REGION

_TRUE = np.float32(1e6)
# What is known of each node: the row after its subtree, the steps at which it is read, the highest node above it
# that is read at step 0 only and is no `and` or `or`, and whether it can still change the verdict.
_END, _START, _STOP, _CLAUSE, _OPEN = range(5)


@inline
def _fold(sign: int, a: float, b: float) -> float:
    return max(a, b) if sign > 0 else min(a, b)


@inline
def _read(nodes: Pointer, values: np.ndarray, node: int, t: int, lane: int) -> float:
    return values[node, t, lane] if t < values.shape[1] else nodes[node * NODE_COLUMNS + BEYOND] * _TRUE


@routine
def _survey(nodes: Pointer, facts: np.ndarray, horizon: int) -> int:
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


@routine
def _evaluate(
    nodes: Pointer, facts: np.ndarray, values: np.ndarray, margins: np.ndarray, now: int, root: int, target: int
) -> None:
    """With a ``target`` leaf, the lanes are its four times. With -1, lane 0 is the best case and lane 1 the worst."""
    for node in range(facts[root, _END] - 1, root - 1, -1):
        row = at(nodes, node * NODE_COLUMNS)
        kind, sign = int(abs(row[OPERATOR])), 1 if row[OPERATOR] > 0 else -1
        for t in range(facts[node, _START], facts[node, _STOP] + 1):
            out = at(values, (node * values.shape[1] + t) * 4)
            if kind == layout.INSIDE:
                if t <= now:
                    out[0] = out[1] = out[2] = out[3] = _TRUE * (sign if margins[t, int(row[REGION])] > 0 else -sign)
                elif node == target:
                    out[0], out[1], out[2], out[3] = t - now, now - t, t - now, now - t
                else:  # "alone" supposes that the vehicle is in no other region
                    out[0], out[1] = _TRUE, _TRUE if target >= 0 else -_TRUE
                    out[2] = out[3] = -sign * _TRUE
                continue
            out[0] = out[1] = out[2] = out[3] = -sign * _TRUE
            if kind == layout.OR:
                child = node + 1
                while child < facts[node, _END]:
                    for lane in range(4):
                        out[lane] = _fold(sign, out[lane], values[child, t, lane])
                    child = facts[child, _END]
                continue
            first, last = int(row[FIRST]), int(row[LAST])
            taken = facts[node + 1, _END] if kind == layout.UNTIL else node + 1
            for ahead in range(last, -1 if kind == layout.UNTIL else first - 1, -1):
                for lane in range(4):
                    if kind == layout.UNTIL and ahead < last:
                        out[lane] = _fold(-sign, out[lane], _read(nodes, values, node + 1, t + ahead, lane))
                    if ahead >= first:
                        out[lane] = _fold(sign, out[lane], _read(nodes, values, taken, t + ahead, lane))


@kernel
def track(rows: np.ndarray, margins: np.ndarray, now: int, values: np.ndarray, facts: np.ndarray) -> None:
    """Fill the leaves' table at the end of each row, from the regions' ``margins`` up to step ``now``."""
    for episode in range(len(rows)):
        nodes, past = at(rows, (episode + 1) * rows.shape[1] - layout.SIZE), margins[episode]
        count, leaf = _survey(nodes, facts, margins.shape[1] - 1), at(nodes, layout.LEAVES_FROM)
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
