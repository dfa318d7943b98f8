"""The loop that runs a circuit: on one sample, or on a block whose steps lie side by side as the tape's lanes do."""

import math
from typing import Any

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.backends.arithmetic_kernels import compute
from stl_gym.logic.backends.extreme_kernels import extreme
from stl_gym.logic.backends.robustness_kernels import write_margins
from stl_gym.logic.backends.step_kernels import step_minimum

# Beside the tape's instructions. `extra` is where in memory each keeps its state.
MASK = 100  # from step `x` to step `y`; below 0, to the last that exists
PREVIOUS = 101  # `x` one step ago; if `y`, it is `x` itself at step 0
REMEMBER = 102  # keeps `x` for PREVIOUS. These come last, so that an undefined atom leaves no trace
DELAY = 103  # `x`, `y` steps ago
TRAILING = 104  # the extreme of `x` over the latest `y` steps; `a` is the sign
RUNNING = 105  # the same over all steps
LATCH = 106  # `x` since `y`, or with the sign `a` below 0, its dual
TAP = 107  # keeps the latest `x`, and logs it as column `y`; not past the end
RESULT = 108  # keeps the latest `x`
ALARM = 109  # logs each `x` that is below 0 as the alarm `y`

# The first entries of `table`. Operands and spans are listed after them.
NOW, ALARMS, FAULT_STEP, VALUES, HEADER = range(5)
LANES = 256
SAME, CHANGED = -1, -2  # what `advance` returns, unless it is the position of an undefined atom


@inline
def _greater(a: float, b: float) -> float:
    return a if a > b else b


@inline
def _delay(out: Pointer, x: Pointer, ring: Pointer, width: int, now: int, lanes: int) -> None:
    place, done = now % width, 0
    while done < lanes:
        count = min(width - place, lanes - done)
        given, held, taken = at(x, done), at(ring, place), at(out, done)
        for i in range(count):
            taken[i], held[i] = held[i], given[i]
        place, done = 0, done + count


@inline
def _trailing(out: Pointer, x: Pointer, ring: Pointer, width: int, sign: float, now: int, lanes: int) -> None:
    """Each window is one block's tail and the next one's head (van Herk, 1992), here with the blocks in one ring.

    The ring holds this block's values, then the maxima of the last block's tails, -∞, and the maximum of the head.
    """
    place, done, head = now % width, 0, ring[width + 1]
    while done < lanes:
        count = min(width - place, lanes - done)
        given, held, taken = at(x, done), at(ring, place), at(out, done)
        for i in range(count):
            held[i] = value = sign * given[i]
            head = _greater(head, value)
            taken[i] = sign * _greater(head, held[i + 1])
        if place + count == width:
            head = tail = -math.inf
            for i in range(width - 1, -1, -1):
                ring[i] = tail = _greater(tail, ring[i])
        place, done = 0, done + count
    ring[width + 1] = head


@inline
def _running(out: Pointer, x: Pointer, state: Pointer, sign: float, lanes: int) -> None:
    best, records = state[0], 0
    for i in range(lanes):  # records are rare, and without one no step waits for the one before
        records += sign * x[i] > best
        out[i] = sign * best
    for i in range(lanes if records else 0):
        best = _greater(best, sign * x[i])
        out[i] = sign * best
    state[0] = best


@inline
def latch(out: Pointer, x: Pointer, y: Pointer, state: Pointer, sign: float, lanes: int) -> None:
    """Run LATCH. The ``state`` is the value before, times the sign."""
    value = state[0]
    for i in range(lanes):
        left = sign * x[i]
        value = _greater(value if value < left else left, sign * y[i])
        out[i] = sign * value
    state[0] = value


@inline
def elementwise(step: Any, table: Pointer, values: Pointer, lanes: int, now: int, exists: bool) -> bool:
    """Run one of the tape's instructions. False if an atom has no value at a step where it is read.

    Elsewhere such an atom gets 0, which no margin is otherwise.
    """
    if step.op == op.MARGIN:
        if write_margins(step, values, lanes, math.inf) >= 0:
            out = at(values, step.out * lanes)
            for i in range(lanes):
                if not abs(out[i]) < math.inf:
                    if exists and table[step.y] <= now + i <= table[step.y + 1]:
                        table[FAULT_STEP] = now + i
                        return False
                    out[i] = 0.0
    elif step.op == op.EXTREME:
        extreme(step, table, values, values, lanes, math.inf)
    elif step.op == op.TWO_LINES or step.op == op.PARABOLA:
        step_minimum(step, table, values, lanes)
    else:
        compute(step, values, lanes)
    return True


@kernel
def advance(
    code: np.ndarray,
    table: np.ndarray,
    memory: np.ndarray,
    states: np.ndarray,
    taps: np.ndarray,
    log: np.ndarray,
    beyond: int,
) -> int:
    """Take ``states`` ``(samples, signals)``; or else, run on for ``beyond`` steps past the end of the trace.

    ``taps`` ``(samples, taps)`` may be empty. ``log`` ``(room, 3)`` gets each alarm's number, step and value.
    """
    values, exists, width = at(memory, table[VALUES]), beyond == 0, states.shape[1]
    total, done, alarms, result = len(states) if exists else beyond, 0, 0, SAME
    while done < total:
        lanes, now = min(LANES, total - done), table[NOW] + done
        for position in range(len(code)):
            step = code[position]
            out = at(values, step.out * lanes)
            if step.op == op.INPUT:
                column = at(states, done * width + step.y)
                for i in range(lanes if exists else 0):
                    out[i] = column[i * width]
                continue
            if step.op < MASK:
                if not elementwise(step, at(table, 0), values, lanes, now, exists):
                    return position
                continue
            x, state = at(values, step.x * lanes), at(memory, step.extra)
            if step.op == MASK:
                first, last = step.x - now, step.y - now if step.y >= 0 else lanes if exists else -1
                for i in range(lanes):
                    out[i] = math.inf if (first <= i) & (i <= last) else -math.inf
            elif step.op == RESULT:
                result = result if state[0] == x[lanes - 1] else CHANGED
                state[0] = x[lanes - 1]
            elif step.op == TAP:
                state[0] = x[lanes - 1] if exists else state[0]
                for i in range(lanes if len(taps) else 0):
                    taps[done + i, step.y] = x[i]
            elif step.op == ALARM:
                below = 0
                for i in range(lanes):
                    below += x[i] < 0
                for i in range(lanes if below else 0):
                    if x[i] < 0:
                        log[alarms, 0], log[alarms, 1], log[alarms, 2] = step.y, now + i, x[i]
                        alarms += 1
            elif step.op == RUNNING:
                _running(out, x, state, step.a, lanes)
            elif step.op == TRAILING:
                _trailing(out, x, state, step.y, step.a, now, lanes)
            elif step.op == DELAY:
                _delay(out, x, state, step.y, now, lanes)
            elif step.op == LATCH:
                latch(out, x, at(values, step.y * lanes), state, step.a, lanes)
            elif step.op == PREVIOUS:
                out[0] = x[0] if step.y and now == 0 else state[0]
                for i in range(lanes - 1):
                    out[i + 1] = x[i]
            else:
                state[0] = x[lanes - 1]
        done += lanes
    table[NOW] += total
    table[ALARMS] = alarms
    return result
