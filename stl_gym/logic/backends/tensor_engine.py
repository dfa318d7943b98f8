"""Robustness in plain tensor operations, for accelerators. Nothing here waits for the device.

All unrolled scalars of one kind and one depth, across all formulas, are computed by one operation.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from stl_gym.arrays import group_rows
from stl_gym.limits import require_memory
from stl_gym.logic.backends.instructions import CERTAIN
from stl_gym.logic.backends.unrolling import Unrolled
from stl_gym.logic.semantics import primitives as p
from stl_gym.logic.semantics.step_minima import STEP_MINIMA
from stl_gym.logic.syntax.expression import OPERATORS

if TYPE_CHECKING:
    from stl_gym.logic.engine import Engine

Beta = float | torch.Tensor | None

_MOST_CACHED_PROGRAMS = 8
_BYTES_A_SCALAR = 600  # as Python objects, while the tables are built
_programs: WeakKeyDictionary[Engine, dict[Any, TensorProgram]] = WeakKeyDictionary()


def _root(x: torch.Tensor) -> torch.Tensor:
    """The square root, with a gradient of 0 at 0, so that a disc's centre has a finite one."""
    return torch.where(x == 0, 0, torch.where(x == 0, 1, x).sqrt())


def _tensors(*operands: Any) -> list[torch.Tensor]:
    """Plain numbers as tensors like the other operands."""
    like = next(operand for operand in operands if isinstance(operand, torch.Tensor))
    return [x if isinstance(x, torch.Tensor) else torch.full_like(like, x) for x in operands]


def _power(*operands: Any) -> torch.Tensor:
    """As the compiled one: NaN stays NaN, and a gradient that does not exist is 0."""
    x, y = _tensors(*operands)
    is_steep = (x == 0) & (y < 1)
    power = torch.where(is_steep, 1, x) ** torch.where(x > 0, y, y.detach())
    power = torch.where(is_steep & (y > 0), 0, power)
    return torch.where(x.isnan() | y.isnan() | ((x == 0) & (y < 0)), torch.nan, power)


def _angle(*operands: Any) -> torch.Tensor:
    """``atan2``, with a gradient of 0 at the origin."""
    y, x = _tensors(*operands)
    is_origin = (x == 0) & (y == 0)
    return torch.where(is_origin, torch.atan2(y, x).detach(), torch.atan2(y, torch.where(is_origin, 1, x)))


def _clip(*operands: Any) -> torch.Tensor:
    x, low, high = _tensors(*operands)
    return FUNCTIONS["min"](FUNCTIONS["max"](x, low), high)


# What `expression.evaluate` needs. Unlike `torch.minimum`, `where` also takes a plain number, and at a tie gives
# the whole gradient to the first argument.
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(torch, name) for name in ("abs", "sin", "cos", "tan", "exp", "tanh")},
    "log": lambda x: x.masked_fill(x == 0, torch.nan).log(),
    "pow": _power,
    "atan2": _angle,
    "hypot": lambda x, y: _root(x * x + y * y),
    "clip": _clip,
    "equal": lambda x: torch.where(x == 0, CERTAIN, -x.abs()),
    "boolean": lambda x: torch.where(x == 1, CERTAIN, torch.where(x == 0, -CERTAIN, x * 0 + torch.nan)),
    "sqrt": _root,
    "min": lambda x, y: torch.where((x <= y) | (x != x), x, y),
    "max": lambda x, y: torch.where((x >= y) | (x != x), x, y),
}
FUNCTIONS |= {name: partial(minimum, FUNCTIONS) for name, minimum in STEP_MINIMA.items()}


class _Group(NamedTuple):
    kind: Any  # "affine", "margin", the name of an arithmetic operation, or the sign of an extreme
    rows: torch.Tensor  # (scalars,)
    operands: torch.Tensor  # (operands, scalars)
    numbers: torch.Tensor  # (3, scalars, 1): the scales, the offsets, and the sign of a margin of 0

    def apply(self, beta: Beta, x: torch.Tensor) -> torch.Tensor:
        if self.kind in ("affine", "margin"):
            result = torch.addcmul(self.numbers[1], self.numbers[0], x[0])
            if self.kind == "affine" or beta is not None:
                return result
            return result + (result == 0) * self.numbers[2] * torch.finfo(x.dtype).tiny  # so that ties go by verdict
        if self.kind == "/":  # NaN, unlike infinity, cannot be hidden by a later division
            return x[0] / x[1].masked_fill(x[1] == 0, torch.nan)
        if isinstance(self.kind, str):
            return (OPERATORS | FUNCTIONS)[self.kind](*x)
        if beta is None:  # at a tie the first operand gets the gradient, which `amax` would share out
            return (x.max(dim=0) if self.kind > 0 else x.min(dim=0)).values
        return (self.kind * beta * x).logsumexp(dim=0) / (self.kind * beta)


def _unrolled_size(graph: p.Graph, roots: list[int]) -> int:
    """About how many scalars unrolling makes. Nested windows make it quadratic in the trace's length."""
    size = 0
    for number, (start, stop) in graph.spans(roots).items():
        match graph.primitives[number]:
            case p.Until(_, last):
                each = 2 * last
            case p.Since(_, last):
                each = 2 * p.steps_ago(last, stop)
            case p.PastWindow(_, _, last):
                each = p.steps_ago(last, stop) // 20
            case p.Window(_, first, last):  # an operand takes a twentieth of a scalar's room
                each = ((graph.length if last is None else last) - first) // 20
            case _:
                each = 0
        size += (stop - start + 1) * (1 + each)
    return size


class TensorProgram:
    """An engine's formulas for traces of one length, as tables on a device.

    With the formulas ``used``, it scores traces of shape ``(formulas, lanes, samples, signals)``, each on
    the formula of its first axis. With None, it scores ``(1, lanes, samples, signals)`` on all.
    The result is ``(formulas, lanes)``.
    """

    @torch.inference_mode(False)  # the tables are cached, and a later call may need a gradient
    def __init__(self, engine: Engine, length: int, used: tuple[int, ...] | None, like: torch.Tensor) -> None:
        graph, roots = engine.lower(length, used)
        job = f"Unrolling {length:,} samples, for second or forward-mode derivatives or for a GPU,"
        require_memory(job, _BYTES_A_SCALAR * _unrolled_size(graph, roots))
        members: dict[tuple[int, Any, int], list[tuple[int, list[int], tuple[float, float, float]]]] = defaultdict(list)
        inputs, constants, results, depths = [], [], [], list[int]()
        for block, program in enumerate([roots] if used is None else [[root] for root in roots]):
            unrolled, base = Unrolled(graph, program, len(engine.signals)), len(depths)
            results += [base + result for result in unrolled.results]
            for row, scalar in enumerate(unrolled.scalars, start=base):
                operands = [base + operand for operand in scalar.operands]
                depths.append(1 + max((depths[operand] for operand in operands), default=0))
                match scalar:
                    case p.Input(position):
                        inputs.append((row, block * length * len(engine.signals) + position))
                    case p.Constant(value):
                        constants.append((row, value))
                    case p.Arithmetic(kind) | p.Extreme(kind):
                        members[depths[row], kind, len(operands)].append((row, operands, (0, 0, 0)))
                    case p.Affine(scale, offset) | p.Margin(scale, offset):
                        numbers = scale, offset, 1 if getattr(scalar, "holds_at_zero", False) else -1
                        members[depths[row], type(scalar).__name__.lower(), 1].append((row, operands, numbers))

        def table(values: Any, dtype: torch.dtype = torch.long) -> torch.Tensor:
            return torch.tensor(np.array(values), dtype=dtype, device=like.device)

        self.size, self.results = len(depths), table(results)
        self.input_rows, self.input_positions = table(inputs).view(-1, 2).T
        self.constant_rows = table([row for row, _ in constants])
        self.constants = table([value for _, value in constants], like.dtype)[:, None]
        self.groups = []
        for key in sorted(members, key=lambda key: key[0]):
            rows, operand_lists, factors = zip(*members[key], strict=True)
            self.groups.append(
                _Group(key[1], table(rows), table(operand_lists).T, table(factors, like.dtype).T[..., None])
            )

    def __call__(self, traces: torch.Tensor, beta: Beta, plain: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores, and whether every atom was finite. ``plain`` is slower, but serves every mode of autograd."""
        inputs = traces.flatten(2).transpose(1, 2).flatten(0, 1)[self.input_positions]
        values, finite = self.fill(inputs, beta) if plain else _Run.apply(inputs, self, beta)
        scores = values[self.results] if plain else values
        if beta is None:
            scores = scores - torch.where(scores.abs() == torch.finfo(scores.dtype).tiny, scores.detach(), 0)
        is_certain = (scores.abs() / CERTAIN - 1).abs() < 1e-4  # smooth extremes round it
        return torch.where(is_certain, scores.detach() * torch.inf, scores), finite

    def fill(self, inputs: torch.Tensor, beta: Beta) -> tuple[torch.Tensor, torch.Tensor]:
        """Every scalar's values, as ``(scalars, lanes)``, and whether every atom was finite."""
        values = inputs.new_empty((self.size, inputs.shape[1]))
        values[self.input_rows], values[self.constant_rows] = inputs, self.constants
        finite = inputs.new_ones((), dtype=torch.bool)
        for group in self.groups:
            values[group.rows] = result = group.apply(beta, values[group.operands])
            finite = finite & result.isfinite().all() if group.kind == "margin" else finite
        return values, finite


class _Run(torch.autograd.Function):
    """Works in one buffer. Left to itself, autograd would copy the whole buffer for each group."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, program: TensorProgram, beta: Beta) -> Any:
        values, finite = program.fill(inputs, beta)
        context.saved = values, program, beta
        context.save_for_backward(inputs)
        return values[program.results], finite

    @staticmethod
    def backward(context: Any, given: torch.Tensor, _: Any) -> Any:
        values, program, beta = context.saved
        if torch.is_grad_enabled():  # the gradient is to be differentiated in turn
            (inputs,) = context.saved_tensors
            scores = program.fill(inputs, beta)[0][program.results]
            return torch.autograd.grad(scores, inputs, given, create_graph=True)[0], None, None
        gradients = torch.zeros_like(values).index_add_(0, program.results, given)
        for group in reversed(program.groups):
            with torch.enable_grad():
                operands = values[group.operands].requires_grad_()
                (by_operands,) = torch.autograd.grad(group.apply(beta, operands), operands, gradients[group.rows])
            gradients.index_add_(0, group.operands.flatten(), by_operands.flatten(0, 1))
        return gradients[program.input_rows], None, None


@torch.inference_mode(False)
def indexed_scorer(engine: Engine, length: int, index: np.ndarray, like: torch.Tensor) -> Any:
    """A function that scores each trace on the formula ``index[trace]``, on the device and in the type of ``like``.

    It takes traces ``(len(index), length, signals)`` and β, and gives the scores ``(len(index),)`` and whether every
    atom was finite.
    """
    used, rows, (groups, places) = group_rows(index)
    rows, groups, places = (torch.as_tensor(array).to(like.device) for array in (rows, groups, places))
    return partial(_score_indexed, tensor_program(engine, length, tuple(used.tolist()), like), rows, groups, places)


def _score_indexed(
    program: TensorProgram, rows: Any, groups: Any, places: Any, traces: torch.Tensor, beta: Beta, plain: bool = False
) -> Any:
    scores, finite = program(traces[rows], beta, plain)
    return scores[groups, places], finite


def tensor_program(engine: Engine, length: int, used: tuple[int, ...] | None, like: torch.Tensor) -> TensorProgram:
    """The cached `TensorProgram` for these arguments, on the device and in the type of ``like``."""
    programs, key = _programs.setdefault(engine, {}), (length, used, like.device, like.dtype)
    if key not in programs:
        if len(programs) >= _MOST_CACHED_PROGRAMS:
            programs.clear()
        programs[key] = TensorProgram(engine, length, used, like)
    return programs[key]
