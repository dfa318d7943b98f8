"""The closed loop of an LSTM and a vehicle, forwards and backwards, fused into two compiled loops.

It computes what `Architecture.step` and `rollout` do, several times faster; a test holds them equal.
A chunk of rollouts runs side by side, with every quantity stored as rows of ``lanes`` numbers.
For each step, the history holds a record for each layer, [inputs, own last output, 1, gates, cell],
and then the head's, [inputs, 1, actions]. So a layer's output lands where the next one reads it.
``by_x`` is the gradient with respect to ``x``. ``noise`` and ``by_named_actions``, which comes from formulas that
name controls, have the shape ``(horizon, rows, lanes)``.

``layout`` has a row for each layer and then the head: the matrix's rows and columns, its padded
width, where it begins among the weights, and where its record begins.
"""

from typing import Any

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, kernel, routine
from stl_gym.compiled.math_kernels import tanh32
from stl_gym.compiled.matrix_kernels import multiply
from stl_gym.logic.backends.arithmetic_kernels import accumulate, copy, fill
from stl_gym.world.motion_kernels import gather, run, run_backwards, scatter

_HALF: Any = np.float32(0.5)
_ONE: Any = np.float32(1)
# Typed, since Numba would compile a routine again for each plain constant that it is called with.
_ADJACENT: Any = np.intp(1)
_ADD: Any = np.bool_(True)
_SET: Any = np.bool_(False)
_ROWS, _COLUMNS, _WIDTH, _WEIGHTS, _RECORD = range(5)


@inline
def _parts(gates: Pointer, size: int) -> tuple[Pointer, ...]:
    """The input, forget and output gates, the candidate and the cell."""
    return gates, at(gates, size), at(gates, 2 * size), at(gates, 3 * size), at(gates, 4 * size)


@routine
def _cell(gates: Pointer, previous: Pointer, output: Pointer, size: int) -> None:
    input_gate, forget_gate, output_gate, candidate, cell = _parts(gates, size)
    for i in range(3 * size):
        gates[i] = _HALF + _HALF * tanh32(_HALF * gates[i])
    for i in range(size):
        candidate[i] = tanh32(candidate[i])
        cell[i] = forget_gate[i] * previous[i] + input_gate[i] * candidate[i]
    for i in range(size):
        output[i] = output_gate[i] * tanh32(cell[i])


@routine
def _cell_gradient(gates: Pointer, previous: Pointer, by_output: Pointer, by_gates: Pointer, size: int) -> None:
    input_gate, forget_gate, output_gate, candidate, cell = _parts(gates, size)
    by_input_gate, by_forget_gate, by_output_gate, by_candidate, by_cell = _parts(by_gates, size)
    # Short loops, since LLVM gives up on SIMD when it must check many pointers for overlap.
    for i in range(size):
        squashed, passed = tanh32(cell[i]), by_output[i] * output_gate[i]
        by_output_gate[i] = passed * squashed * (_ONE - output_gate[i])
        by_cell[i] += passed * (_ONE - squashed * squashed)
    for i in range(size):
        admitted, gate, value = by_cell[i] * input_gate[i], input_gate[i], candidate[i]
        by_input_gate[i] = admitted * value * (_ONE - gate)
        by_candidate[i] = admitted * (_ONE - value * value)
    for i in range(size):
        carried = by_cell[i] * forget_gate[i]
        by_forget_gate[i] = carried * previous[i] * (_ONE - forget_gate[i])
        by_cell[i] = carried


@routine
def _affine(matrix: np.ndarray, weights: np.ndarray, record: Pointer, add: bool, lanes: int) -> Pointer:
    inputs = at(record, matrix[_RECORD] * lanes)
    out = at(inputs, matrix[_COLUMNS] * lanes)
    fill(at(out, -lanes), _ONE, lanes)
    factors = at(weights, matrix[_WEIGHTS])
    multiply(out, add, factors, matrix[_WIDTH], _ADJACENT, inputs, matrix[_ROWS], matrix[_COLUMNS], lanes)
    return out


@routine
def _affine_gradient(
    matrix: np.ndarray,
    weights: np.ndarray,
    by_weights: np.ndarray,
    record: Pointer,
    by_record: Pointer,
    transposed: Pointer,
    lanes: int,
) -> None:
    rows, columns, width = matrix[_ROWS], matrix[_COLUMNS], matrix[_WIDTH]
    inputs, by_inputs = at(record, matrix[_RECORD] * lanes), at(by_record, matrix[_RECORD] * lanes)
    by_outputs = at(by_inputs, columns * lanes)
    for column in range(columns):  # what stays in the padding only reaches the padding's own gradient
        for lane in range(lanes):
            transposed[lane * width + column] = inputs[column * lanes + lane]
    multiply(at(by_weights, matrix[_WEIGHTS]), _ADD, by_outputs, lanes, _ADJACENT, transposed, rows, lanes, width)
    multiply(by_inputs, _SET, at(weights, matrix[_WEIGHTS]), _ADJACENT, width, by_outputs, columns - 1, rows, lanes)


@inline
def _load_step(values: Pointer, states: np.ndarray, t: int, actions: Pointer, controls: int, noise: np.ndarray) -> None:
    (lanes, samples, size), draws = states.shape, noise.shape[1]
    gather(values, at(states, t * size), samples * size, size, lanes)
    copy(at(values, size * lanes), actions, controls * lanes)
    copy(at(values, (size + controls) * lanes), at(noise, t * draws * lanes), draws * lanes)


@kernel
def forward(
    code: np.ndarray,
    outputs: np.ndarray,
    layout: np.ndarray,
    scaling: np.ndarray,
    weights: np.ndarray,
    context: np.ndarray,
    first_features: np.ndarray,
    noise: np.ndarray,
    states: np.ndarray,
    history: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fill one chunk's ``states[:, 1:]`` and ``history``. The tape gives the next state, then its features."""
    (lanes, samples, state_size), clock, values = states.shape, scaling.shape[1] - 1, at(work, 0)
    size, controls, stride = layout[0, _ROWS] // 4 * lanes, layout[-1, _ROWS], history.shape[1] * lanes
    for t in range(samples - 1):
        record = at(history, t * stride)
        for k in range(clock):
            row = at(values, outputs[state_size + k] * lanes) if t else at(first_features, k * lanes)
            inputs, shift, scale = at(record, k * lanes), scaling[0, k], scaling[1, k]
            for lane in range(lanes):
                inputs[lane] = (row[lane] - shift) * scale
        fill(at(record, clock * lanes), (t / (samples - 1) - scaling[0, clock]) * scaling[1, clock], lanes)

        for layer in range(len(layout) - 1):
            gates = at(record, (layout[layer, _RECORD] + layout[layer, _COLUMNS]) * lanes)
            own = at(gates, -size - lanes)
            if t:
                copy(own, at(gates, 5 * size - stride), size)
            else:
                fill(own, 0.0, size)
            if layer == 0:
                copy(gates, at(context, 0), 4 * size)
            _affine(layout[layer], weights, record, layer == 0, lanes)
            _cell(gates, at(gates, 4 * size - stride) if t else own, at(gates, 5 * size), size)

        actions = _affine(layout[-1], weights, record, _SET, lanes)
        for i in range(controls * lanes):
            actions[i] = tanh32(actions[i])
        _load_step(values, states, t, actions, controls, noise)
        run(code, values, lanes)
        scatter(at(states, (t + 1) * state_size), samples * state_size, values, at(outputs, 0), state_size, lanes)


@kernel
def backward(
    code: np.ndarray,
    outputs: np.ndarray,
    rows: int,
    layout: np.ndarray,
    scaling: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    states: np.ndarray,
    history: np.ndarray,
    by_states: np.ndarray,
    by_named_actions: np.ndarray,
    by_weights: np.ndarray,
    by_context: np.ndarray,
    work: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add one chunk's gradients to ``by_weights`` and ``by_context``. ``work`` and ``scratch`` start as zeros."""
    (lanes, samples, state_size), clock, values = states.shape, scaling.shape[1] - 1, at(work, 0)
    size, controls, stride = layout[0, _ROWS] // 4 * lanes, layout[-1, _ROWS], history.shape[1] * lanes
    gradients, given = at(values, rows * lanes), at(values, 2 * rows * lanes)
    # Laid out like a record. What it holds for features, own outputs and cells carries to the step before.
    by_record, transposed = at(scratch, 0), at(scratch, stride)
    for t in range(samples - 2, -1, -1):
        record = at(history, t * stride)
        actions, by_actions = at(record, stride - controls * lanes), at(by_record, stride - controls * lanes)
        gather(given, at(by_states, (t + 1) * state_size), samples * state_size, state_size, lanes)
        accumulate(given, gradients, 1.0, state_size * lanes)
        for k in range(clock):
            for lane in range(lanes):
                given[(state_size + k) * lanes + lane] = by_record[k * lanes + lane] * scaling[1, k]
        _load_step(values, states, t, actions, controls, noise)
        run_backwards(code, outputs, rows, values, given, lanes)
        accumulate(at(gradients, state_size * lanes), at(by_named_actions, t * controls * lanes), 1.0, controls * lanes)
        for i in range(controls * lanes):
            by_actions[i] = gradients[state_size * lanes + i] * (_ONE - actions[i] * actions[i])
        _affine_gradient(layout[-1], weights, by_weights, record, by_record, transposed, lanes)

        for layer in range(len(layout) - 2, -1, -1):
            offset = (layout[layer, _RECORD] + layout[layer, _COLUMNS]) * lanes
            gates, by_gates = at(record, offset), at(by_record, offset)
            accumulate(at(by_gates, 5 * size), at(by_gates, -size - lanes), _ONE, size)
            previous = at(gates, 4 * size - stride if t else -size - lanes)
            _cell_gradient(gates, previous, at(by_gates, 5 * size), by_gates, size)
            _affine_gradient(layout[layer], weights, by_weights, record, by_record, transposed, lanes)
            if layer == 0:
                accumulate(at(by_context, 0), by_gates, _ONE, 4 * size)
