"""Robustness of many formulas on many traces, in one compiled pass."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.arrays import as_numbers, broadcast
from stl_gym.compiled.threads import split
from stl_gym.errors import StlGymError
from stl_gym.frozen import FrozenDict, read_only
from stl_gym.limits import require_memory
from stl_gym.logic.analysis.structure import check_names, samples_needed
from stl_gym.logic.backends import robustness_kernels
from stl_gym.logic.backends.robustness_kernels import NO_SINGLES, NO_TRACES
from stl_gym.logic.backends.tape import Tape, compile_formulas
from stl_gym.logic.formula import Formula, Region
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.lowering import Lowering
from stl_gym.logic.semantics.primitives import check_beta
from stl_gym.logic.semantics.time import in_steps
from stl_gym.logic.syntax.parser import parse

_CACHE_NUMBERS = 24_000  # what a core's second-level cache holds comfortably
_MOST_CACHED_TAPES = 16
_SINGLE = np.dtype(np.float32)
_NO_COTANGENT, _NO_GRADIENT = np.empty(0), np.empty((0, 0, 0))


Fault = tuple[int, int, int]  # named, since a nested function's annotations are evaluated at each call


class NotFiniteError(StlGymError):
    """An atom has no finite value on a trace."""


def not_finite(atom: Formula, place: str, signals: Sequence[str], state: Iterable[float]) -> NotFiniteError:
    """The error for an ``atom`` with no finite value at ``place``, where the ``signals`` have the values ``state``."""
    values = ", ".join(f"{name} = {value:g}" for name, value in zip(signals, state, strict=True))
    if isinstance(atom, Region) and atom.name in signals:
        return NotFiniteError(
            f"{atom} stands alone as a condition, so it must be 0 or 1. It is not at {place}, where {values}. "
            f"Compare it, as in {atom} > 0."
        )
    return NotFiniteError(f"The atom {atom} has no finite value at {place}{values and f', where {values}'}.")


@contextmanager
def generated_traces(owner: str) -> Iterator[None]:
    """Add advice to a `NotFiniteError` on traces that the user never gave. ``owner`` is such as "the planner's"."""
    try:
        yield
    except NotFiniteError as error:
        raise NotFiniteError(
            f"{error} That trace is one of {owner} own, and these range widely. "
            "Write the atom so that it has a value everywhere, as in sqrt(max(x, 0))."
        ) from None


class Scores(NamedTuple):
    """Exact robustness and its verdicts, as two arrays of one shape."""

    robustness: np.ndarray
    satisfied: np.ndarray  # at a robustness of exactly 0, the comparisons decide as written

    def __bool__(self) -> bool:
        return one_verdict(self.satisfied)


def one_verdict(satisfied: ArrayLike) -> bool:
    """The truth value of a single result's ``satisfied``. A batch has none, and raises."""
    if np.ndim(satisfied):
        raise StlGymError("A batch of results has no single truth value. Use .satisfied.all() or .satisfied.any().")
    return bool(satisfied)


class _Job(NamedTuple):
    """All that scoring a batch needs besides its numbers."""

    tape: Tape
    programs: np.ndarray
    order: np.ndarray
    flat_shape: tuple[int, ...]
    shape: tuple[int, ...]  # of the scores
    results: int
    workspace: int
    nanoseconds: float


class Engine:
    """Formulas over named signals, ready to score traces of shape ``(..., samples, len(signals))``.

    Without ``index``, a method scores each trace on every formula, and its result has shape
    ``(..., len(formulas))``. With an ``index`` that broadcasts to ``(...)``, it scores each on its own
    formula. ``regions`` gives each region's name the formula that says "inside". By the default ``rules``, only the
    samples count; with ``"strict"``, so does the straight path of the signals ``x`` and ``y`` between them.
    Bounds in seconds need the ``period`` from one sample to the next, and `formulas` holds them in steps.
    A signal of 0s and 1s can stand alone as a condition. For columns of text, see `semantics.text`.
    """

    _takes_booleans = True

    def __init__(
        self,
        formulas: Iterable[str | Formula],
        signals: Sequence[str],
        regions: Mapping[str, Formula] | None = None,
        rules: str = Rules.SAMPLED,
        period: float | None = None,
    ) -> None:
        given = [formulas] if isinstance(formulas, str | Formula) else formulas
        self.formulas = tuple(in_steps(parse(formula), period) for formula in given)
        self.signals, self.regions = tuple(signals), FrozenDict(regions or {})
        self.scoring_rules = Rules.named(rules)
        for name in (name for name in self.signals if self.signals.count(name) > 1):
            raise StlGymError(f"The signal {name!r} is named twice. Each column needs a name of its own.")
        if not self.formulas:
            raise StlGymError("There are no formulas.")
        moving = ("x", "y") if self.scoring_rules.whole_path else ()
        booleans = [name for name in self.signals if self._takes_booleans and name not in moving]
        for formula in self.formulas:
            check_names(formula, self.signals, self.regions, booleans)
        needs = [min(samples_needed(formula, self.scoring_rules), sys.maxsize) for formula in self.formulas]
        self.samples_needed = read_only(np.array(needs))
        self._longest_need = int(self.samples_needed.max())
        self._tapes: dict[tuple[int, bool, bool], Tape] = {}
        self._last_job: tuple[Any, Any] = None, None

    def robustness(self, states: Any, index: Any = None, beta: float | None = None) -> Any:
        """The robustness of traces. A torch tensor gives a tensor with gradients.

        Args:
            states: traces ``(..., samples, signals)``.
            index: each trace's formula, which broadcasts to ``(...)``; or None for all formulas.
            beta: the sharpness of log-sum-exp in place of min and max; or None for exact robustness.

        Returns:
            ``(...)`` with an index, and ``(..., formulas)`` without.
        """
        if (
            type(states) is not np.ndarray
            and "torch" in sys.modules
            and isinstance(states, sys.modules["torch"].Tensor)
        ):
            from stl_gym.logic.backends.torch_backend import tensor_robustness

            return tensor_robustness(self, states, index, beta)
        scores = self._run(states, index, beta)[0]
        return scores.astype(np.float32) if getattr(states, "dtype", None) == np.float32 else scores

    def judge(self, states: ArrayLike, index: ArrayLike | None = None) -> Scores:
        """Exact robustness with its verdict. Arguments and shapes are those of `robustness`."""
        return Scores(*self._run(states, index, None)[:2])

    def gradient(
        self,
        states: ArrayLike,
        index: ArrayLike | None = None,
        beta: float | None = None,
        weights: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The robustness, as `robustness` gives it, and the gradient of its sum, in the shape of ``states``.

        ``weights``, which broadcast to the robustness, make that a weighted sum.
        """
        scores, _, gradient = self._run(states, index, beta, True, weights)
        return scores, gradient

    def lower(self, length: int, used: Sequence[int] | None = None) -> tuple[Lowering, list[int]]:
        """The primitives for traces of this length, and the root of each formula, or of those ``used``.

        A formula that needs a longer trace gets a stand-in; `check_length` refuses to score it.
        """
        graph = Lowering(self.signals, self.regions, length, self.scoring_rules)
        fits, chosen = self.samples_needed <= length, range(len(self.formulas)) if used is None else used
        return graph, [graph.add_formula(self.formulas[i] if fits[i] else parse("false")) for i in chosen]

    def check_length(self, length: int, index: np.ndarray | None = None) -> None:
        """Raise if a formula (of those in ``index``, if given) cannot be judged on traces of this length."""
        used = np.arange(len(self.formulas)) if index is None else index
        for number in used[self.samples_needed[used] > length][:1]:
            raise StlGymError(
                f"The trace is too short for {self.formulas[number]}: "
                f"{samples_needed(self.formulas[number], self.scoring_rules)} samples needed, {length} given."
            )

    def check_shapes(self, shape: tuple[int, ...], index_shape: tuple[int, ...] | None) -> tuple[int, ...]:
        """The shape of the batch, if the states' and the index's shapes go together."""
        if len(shape) < 2 or shape[-1] != len(self.signals):
            raise StlGymError(
                f"States must have shape (..., samples, {len(self.signals)}), with the columns "
                f"{', '.join(self.signals)}. The shape given is {tuple(shape)}."
            )
        batch = tuple(shape[:-2])
        if index_shape and index_shape != batch:
            pairs = zip(reversed(index_shape), reversed(batch), strict=False)
            if len(index_shape) > len(batch) or any(size not in (1, wanted) for size, wanted in pairs):
                raise StlGymError(f"The index has shape {tuple(index_shape)}, but the traces' batch has {batch}.")
        return batch

    def _tape(self, length: int, indexed: bool, smooth: bool) -> Tape:
        tape = self._tapes.get((length, indexed, smooth))
        if tape is None:
            if len(self._tapes) >= _MOST_CACHED_TAPES:
                self._tapes.clear()
            graph, roots = self.lower(length)
            tape = compile_formulas(graph, [[root] for root in roots] if indexed else [roots], smooth)
            self._tapes[length, indexed, smooth] = tape
        return tape

    def _run(
        self, states: Any, index: Any, beta: float | None, with_gradient: bool = False, weights: Any = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        is_single = getattr(states, "dtype", None) is _SINGLE
        traces = as_numbers(states, "States", np.float32 if is_single else np.float64)
        index = None if index is None else np.asarray(index)
        # Loops call with the same shape and index again and again, and small calls are mostly preparation.
        key = traces.shape, beta is None, None if index is None else (index.shape, index.dtype, index.tobytes())
        known, job = self._last_job
        if key != known:
            job = self._prepare(traces.shape, index, beta is not None)
            self._last_job = key, job
        tape, sharpness = job.tape, check_beta(beta)
        scores, verdicts = np.empty(job.results), np.empty(job.results, np.bool_)
        flat = traces.reshape(job.flat_shape)
        doubles, singles = (NO_TRACES, flat) if is_single else (flat, NO_SINGLES)
        gradient: np.ndarray = np.empty(job.flat_shape) if with_gradient else _NO_GRADIENT
        cotangent = _NO_COTANGENT if weights is None else broadcast(weights, job.shape, "The weights").flatten()

        def work(start: int, stop: int) -> Fault:
            return robustness_kernels.score(
                tape.code, tape.operands, tape.programs, tape.roots, doubles, singles, job.programs, job.order,
                start, stop, sharpness, scores, verdicts, cotangent, gradient, np.empty(job.workspace),
            )  # fmt: skip

        for instruction, trace, row in split(work, job.flat_shape[0], job.nanoseconds):
            if instruction >= 0:
                atom, first_step = tape.atoms[instruction]
                step = first_step + row
                place = f"step {step} of trace {trace}" if traces.ndim > 2 else f"step {step}"
                raise not_finite(atom, place, self.signals, flat[trace, step])
        gradient = gradient.reshape(traces.shape) if with_gradient else gradient
        if not job.shape:
            return scores[0], verdicts[0], gradient
        return scores.reshape(job.shape), verdicts.reshape(job.shape), gradient

    def _prepare(self, shape: tuple[int, ...], index: np.ndarray | None, smooth: bool) -> _Job:
        batch = self.check_shapes(shape, None if index is None else index.shape)
        size, length = math.prod(batch), shape[-2]
        programs, order = self.assign(index, batch, size)
        if length < self._longest_need:
            self.check_length(length, None if index is None else programs)
        tape = self._tape(length, index is not None, smooth)
        results = size * tape.roots.shape[1]
        require_memory("Scoring this batch", 9 * results + 8 * tape.most_rows)
        # Eight lanes keep the SIMD units busy, even where they overflow the cache.
        lanes = max(_CACHE_NUMBERS // tape.most_rows, 8 if tape.most_rows < 2**20 else 1)
        workspace = tape.most_rows * min(lanes, size, robustness_kernels.MOST_LANES)
        result_shape = batch if index is not None else (*batch, len(self.formulas))
        nanoseconds = size * tape.mean_rows * (1.5 if smooth else 0.4)
        return _Job(tape, programs, order, (size, *shape[-2:]), result_shape, results, workspace, nanoseconds)

    def assign(self, index: np.ndarray | None, batch: tuple[int, ...], size: int) -> tuple[np.ndarray, np.ndarray]:
        """Each trace's formula ``(size,)``, and an array that starts with the traces' numbers sorted by formula.

        ``index`` broadcasts to ``batch``, which holds ``size`` traces. With None, all traces get 0.
        """
        if index is None:
            return np.zeros(size, np.int64), np.arange(size)
        if index.dtype.kind not in "iu" and size:
            raise StlGymError(f"The index must hold whole numbers, not {index.dtype}.")
        programs, order = np.empty(size, np.int64), np.empty(size + len(self.formulas) + 1, np.int64)
        programs.reshape(batch)[...] = index
        if not robustness_kernels.group(programs, len(self.formulas), order):
            raise self.index_error(programs.min(), programs.max())
        return programs, order

    def index_error(self, least: int, greatest: int) -> StlGymError:
        """The error for an index whose ``least`` or ``greatest`` entry names no formula."""
        culprit = least if least < 0 else greatest
        return StlGymError(f"The index {culprit} is out of range: formulas go from 0 to {len(self.formulas) - 1}.")
