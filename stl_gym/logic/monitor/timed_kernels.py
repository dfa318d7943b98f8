"""The loop that runs a circuit over ticks of time. It visits only the ticks at which some stream can change."""

import math
from typing import Any

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.monitor.circuit_kernels import ALARM, DELAY, LATCH, MASK, RESULT, TAP, TRAILING, elementwise, latch

# The first entries of `table`. DUE is the next tick to visit, TAKEN counts this call's samples, and FULLEST is the
# length of the longest queue.
NOW, DUE, TAKEN, ALARMS, FULLEST, VALUES, HEADER = range(7)
NEVER = 2**62


@inline
def _delay(
    step: Any, x: float, state: Pointer, ends: Pointer, due: Pointer, held: Pointer, wrap: int, now: int
) -> float:
    """The queue holds the changes on their way. The state is the latest value in, and the latest out."""
    if x != state[0]:
        due[ends[1] & wrap], held[ends[1] & wrap], state[0] = now + step.y, x, x
        ends[1] += 1
    if ends[0] < ends[1] and due[ends[0] & wrap] <= now:
        state[1] = held[ends[0] & wrap]
        ends[0] += 1
    return state[1]


@inline
def _trailing(
    step: Any, x: float, state: Pointer, ends: Pointer, due: Pointer, held: Pointer, wrap: int, now: int
) -> float:
    """The queue holds the earlier values that no later one beats, until they expire (Lemire's monotonic wedge)."""
    value = step.a * x
    if value < state[0]:
        due[ends[1] & wrap], held[ends[1] & wrap] = now + step.y - 1, state[0]
        ends[1] += 1
    state[0] = value
    while ends[0] < ends[1] and held[(ends[1] - 1) & wrap] <= value:
        ends[1] -= 1
    while ends[0] < ends[1] and due[ends[0] & wrap] <= now:
        ends[0] += 1
    return step.a * (held[ends[0] & wrap] if ends[0] < ends[1] else value)


@kernel
def advance(
    code: np.ndarray,
    table: np.ndarray,
    memory: np.ndarray,
    ends: np.ndarray,
    due: np.ndarray,
    held: np.ndarray,
    log: np.ndarray,
    ticks: np.ndarray,
    known: np.ndarray,
    exists: bool,
) -> bool:
    """Take the inputs ``known`` ``(samples, inputs)`` at their ``ticks``, which lie past the end unless they ``exist``.

    Queue ``i`` lies in ``due[i]`` and ``held[i]``, from ``ends[i, 0]`` to ``ends[i, 1]``. ``log`` ``(room, 3)`` gets an
    alarm's number, tick and value whenever it falls below 0. False if there is no more room: add some, and call again.
    """
    values, wrap = at(memory, table[VALUES]), due.shape[1] - 1
    while table[TAKEN] < len(ticks):
        if table[FULLEST] > wrap or table[ALARMS] + len(code) > len(log):
            return False
        sample = table[TAKEN]
        now, following, queue = min(table[DUE], ticks[sample]), NEVER, 0
        for position in range(len(code)):
            step = code[position]
            out, state = at(values, step.out), at(memory, step.extra)
            if step.op == op.INPUT:
                if now == ticks[sample] and exists:
                    out[0] = known[sample, step.y]
            elif step.op < MASK:
                elementwise(step, at(table, 0), values, 1, now, False)
            elif step.op == MASK:
                last = step.y if step.y >= 0 else NEVER if exists else -1
                out[0] = math.inf if step.x <= now <= last else -math.inf
                following = min(following, step.x if now < step.x else last + 1 if now <= last else NEVER)
            elif step.op == DELAY or step.op == TRAILING:
                own = at(ends, 2 * queue), at(due, queue * (wrap + 1)), at(held, queue * (wrap + 1))
                if step.op == DELAY:
                    out[0] = _delay(step, values[step.x], state, own[0], own[1], own[2], wrap, now)
                else:
                    out[0] = _trailing(step, values[step.x], state, own[0], own[1], own[2], wrap, now)
                if ends[queue, 0] < ends[queue, 1]:
                    following = min(following, due[queue, ends[queue, 0] & wrap])
                    table[FULLEST] = max(table[FULLEST], ends[queue, 1] - ends[queue, 0])
                queue += 1
            elif step.op == LATCH:
                latch(out, at(values, step.x), at(values, step.y), state, step.a, 1)
            elif step.op == ALARM:
                if values[step.x] < 0 < state[0]:
                    row = table[ALARMS]
                    log[row, 0], log[row, 1], log[row, 2] = step.y, now, values[step.x]
                    table[ALARMS] += 1
                state[0] = values[step.x]
            elif step.op == RESULT or step.op == TAP:
                state[0] = values[step.x] if exists or step.op == RESULT else state[0]
            else:
                state[0] = max(state[0], step.a * values[step.x])
                out[0] = step.a * state[0]
        table[NOW], table[DUE] = now, following
        table[TAKEN] += now == ticks[sample]
    return True
