"""The loop that runs a tape over a batch of traces."""

import math
import sys
from typing import Any

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel, routine
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.backends.arithmetic_kernels import accumulate, compute, copy, differentiate, fill
from stl_gym.logic.backends.extreme_kernels import extreme, extreme_gradient, scan, scan_gradient, until, until_gradient
from stl_gym.logic.backends.step_kernels import step_minimum, step_minimum_gradient
from stl_gym.logic.backends.until_kernels import smooth_until, smooth_until_gradient

MOST_LANES = 64
NO_TRACES, NO_SINGLES = np.empty((0, 0, 0)), np.empty((0, 0, 0), np.float32)

# An exact margin of 0 travels as plus or minus this, the least normal number, by whether its atom holds
# there. The sign of a result is then its verdict.
SIGNED_ZERO = sys.float_info.min


@inline
def write_margins(step: Any, values: Pointer, lanes: int, beta: float) -> int:
    """Returns the position of the first margin that is not finite, or -1."""
    size, scale, offset = step.count * lanes, step.a, step.b
    out, x = at(values, step.out * lanes), at(values, step.x * lanes)
    at_zero = (SIGNED_ZERO if step.extra else -SIGNED_ZERO) if math.isinf(beta) else 0.0
    finite = 0
    for i in range(size):
        margin = scale * x[i] + offset
        finite += abs(margin) < math.inf
        out[i] = margin if margin != 0 else at_zero
    if finite < size:
        for i in range(size):
            if not abs(out[i]) < math.inf:
                return i
    return -1


@routine
def _backward(
    code: np.ndarray,
    listed: Pointer,
    values: Pointer,
    gradients: Pointer,
    weights: Pointer,
    members: Pointer,
    lanes: int,
    beta: float,
    result: np.ndarray,
) -> None:
    for position in range(len(code) - 1, -1, -1):
        step = code[position]
        if step.op == op.EXTREME:
            extreme_gradient(step, listed, values, gradients, weights, lanes, beta)
        elif step.op == op.INPUT:
            given, width = at(gradients, step.out * lanes), result.shape[2]
            for lane in range(lanes):
                column = at(result, (members[lane] * result.shape[1] + step.x) * width + step.y)
                for t in range(step.count):
                    column[t * width] += given[t * lanes + lane]
        elif step.op == op.SUFFIX or step.op == op.PREFIX:
            scan_gradient(step, values, gradients, lanes, beta)
        elif step.op == op.UNTIL:
            until_gradient(step, values, gradients, lanes)
        elif step.op == op.TWO_LINES or step.op == op.PARABOLA:
            step_minimum_gradient(step, listed, values, gradients, lanes)
        elif step.op == op.SMOOTH_UNTIL or step.op == op.OPEN_UNTIL:
            smooth_until_gradient(step, values, gradients, lanes, beta)
        elif step.op == op.REVERSE:
            for row in range(step.count):
                source = step.x + step.count - 1 - row
                accumulate(at(gradients, source * lanes), at(gradients, (step.out + row) * lanes), 1.0, lanes)
        else:
            differentiate(step, values, gradients, lanes)


@inline
def _load(step: Any, values: Pointer, members: Pointer, lanes: int, traces: np.ndarray) -> None:
    out, width = at(values, step.out * lanes), traces.shape[2]
    for lane in range(lanes):
        column = at(traces, (members[lane] * traces.shape[1] + step.x) * width + step.y)
        for t in range(step.count):
            out[t * lanes + lane] = column[t * width]


@routine
def _forward(
    code: np.ndarray,
    listed: Pointer,
    values: Pointer,
    weights: Pointer,
    members: Pointer,
    lanes: int,
    beta: float,
    traces: np.ndarray,
    singles: np.ndarray,
) -> tuple[int, int]:
    for position in range(len(code)):
        step = code[position]
        if step.op == op.MARGIN:
            fault = write_margins(step, values, lanes, beta)
            if fault >= 0:
                return position, fault
        elif step.op == op.EXTREME:
            extreme(step, listed, values, weights, lanes, beta)
        elif step.op == op.INPUT:
            if len(singles):
                _load(step, values, members, lanes, singles)
            else:
                _load(step, values, members, lanes, traces)
        elif step.op == op.SUFFIX or step.op == op.PREFIX:
            scan(step, values, lanes, beta)
        elif step.op == op.UNTIL:
            until(step, values, lanes)
        elif step.op == op.TWO_LINES or step.op == op.PARABOLA:
            step_minimum(step, listed, values, lanes)
        elif step.op == op.SMOOTH_UNTIL or step.op == op.OPEN_UNTIL:
            smooth_until(step, values, lanes, beta)
        elif step.op == op.REVERSE:
            for row in range(step.count):
                copy(at(values, (step.out + row) * lanes), at(values, (step.x + step.count - 1 - row) * lanes), lanes)
        else:
            compute(step, values, lanes)
    return -1, 0


@kernel
def group(index: np.ndarray, programs: int, scratch: np.ndarray) -> bool:
    """Sort trace numbers by their program into ``scratch[:len(index)]``. False if one is out of range."""
    size, ordered = len(index), True
    for i in range(size):
        if not 0 <= index[i] < programs:
            return False
        ordered &= i == 0 or index[i - 1] <= index[i]
        scratch[i] = i
    if not ordered:
        ends = at(scratch, size)
        for program in range(programs + 1):
            ends[program] = 0
        for i in range(size):
            ends[index[i] + 1] += 1
        for program in range(programs):
            ends[program + 1] += ends[program]
        for i in range(size):
            scratch[ends[index[i]]] = i
            ends[index[i]] += 1
    return True


@kernel
def score(
    code: np.ndarray,
    operands: np.ndarray,
    programs: np.ndarray,
    roots: np.ndarray,
    traces: np.ndarray,
    singles: np.ndarray,
    index: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
    beta: float,
    scores: np.ndarray,
    verdicts: np.ndarray,
    cotangent: np.ndarray,
    gradient: np.ndarray,
    work: np.ndarray,
) -> tuple[int, int, int]:
    """Score the traces ``order[start:stop]``, each by the program ``index[trace]``.

    Traces in float32 come as ``singles``, which spares both a converted copy and a second compilation.
    Unless ``gradient`` is empty, it receives the gradient of the scores, weighted by ``cotangent`` if
    that is not empty. Returns the instruction, trace and row of a margin that is not finite, or -1s.
    """
    listed, values, results = at(operands, 0), at(work, 0), roots.shape[1]
    while start < stop:
        program = index[order[start]]
        first, last, rows = programs[program, 0], programs[program, 1], programs[program, 2]
        room = min(len(work) // programs[program, 3], MOST_LANES, stop - start)
        room -= room % 4 if room > 4 and start + room < stop else 0
        lanes, members = 1, at(order, start)
        while lanes < room and index[members[lanes]] == program:
            lanes += 1
        gradients, weights = at(values, rows * lanes), at(values, 2 * rows * lanes)

        position, fault = _forward(code[first:last], listed, values, weights, members, lanes, beta, traces, singles)
        if position >= 0:
            return first + position, members[fault % lanes], fault // lanes
        for lane in range(lanes):
            for k in range(results):
                value = values[roots[program, k] * lanes + lane]
                value = value if abs(value) != op.CERTAIN else value * math.inf
                scores[members[lane] * results + k] = value if abs(value) != SIGNED_ZERO else 0.0
                verdicts[members[lane] * results + k] = value > 0

        if len(gradient):
            fill(gradients, 0.0, rows * lanes)
            size = gradient.shape[1] * gradient.shape[2]
            for lane in range(lanes):
                fill(at(gradient, members[lane] * size), 0.0, size)
                for k in range(results):
                    seed = cotangent[members[lane] * results + k] if len(cotangent) else 1.0
                    gradients[roots[program, k] * lanes + lane] += seed
            _backward(code[first:last], listed, values, gradients, weights, members, lanes, beta, gradient)
        start += lanes
    return -1, -1, -1
