"""Every stretch of a trace over which a formula's demands fail."""

from collections.abc import Callable, Iterator

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.dense.evaluation import atoms_read
from stl_gym.logic.dense.piecewise import Piecewise
from stl_gym.logic.semantics.subformulas import Occurrence, SubformulaGraph

Reader = Callable[[int, int, int], Piecewise | None]  # a primitive's values from a first to a last step


def demands(root: Occurrence, end: int) -> Iterator[tuple[Occurrence, int, int]]:
    """What a formula demands through its G's and conjunctions, with the first and the last step, up to ``end``."""
    pending, seen = [(root, 0, 0)], set()
    while pending:
        use, first, last = demand = pending.pop()
        if demand in seen or first > end:
            continue
        seen.add(demand)
        if isinstance(use.formula, f.Always if use.sign > 0 else f.Eventually):
            start, stop = use.formula.interval or (0, end)
            pending += [(operand, first + start, int(min(last + stop, end))) for operand in use.operands]
        elif isinstance(use.formula, f.Not | (f.And if use.sign > 0 else f.Or)):
            pending += [(operand, first, last) for operand in reversed(use.operands)]
        else:
            yield demand


def failing_stretches(graph: SubformulaGraph, read: Reader, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first and last step, and the least value, of each stretch over which some demand fails, in order.

    A demand that is made at one step only, such as a lone F, fails over all the steps that it reads.
    """
    found = []
    for use, first, last in demands(graph.root, end):
        signal, path = read(use.primitive, first, last), graph.paths.along(use.primitive) if first < last else None
        if signal and first == last and signal.values[0] < 0:
            start, stop = atoms_read(graph, graph.spans({use.primitive: (first, last)}))
            found.append((np.array([min(start, end)]), np.array([min(max(start, stop), end)]), signal.values))
        elif signal:
            found.append(_failing(signal, last, 0))
        if path is not None and (between := read(path, first, last - 1)):
            firsts, lasts, values = _failing(between, last - 1, 1)
            is_hidden = np.minimum(signal.at(firsts), signal.at(lasts)) > 0 if signal else slice(None)
            found.append((firsts[is_hidden], lasts[is_hidden], values[is_hidden]))  # both of its samples pass
    firsts, lasts, values = map(np.concatenate, zip(*found or [(np.empty(0, int),) * 3], strict=True))
    if not len(firsts):
        return firsts, lasts, values
    order = firsts.argsort(kind="stable")
    firsts, lasts = firsts[order], np.maximum.accumulate(lasts[order])
    begins = np.flatnonzero(np.append(True, firsts[1:] > lasts[:-1] + 1))
    return firsts[begins], np.maximum.reduceat(lasts, begins), np.minimum.reduceat(values[order], begins)


def _failing(signal: Piecewise, last: int, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pieces = np.flatnonzero(signal.values < 0)
    lasts = np.where(pieces + 1 < len(signal.starts), signal.starts.take(pieces + 1, mode="clip") - 1, last)
    return signal.starts[pieces], lasts + reach, signal.values[pieces]
