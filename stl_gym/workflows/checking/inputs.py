"""From a log's columns to the numbers that an engine takes."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic.analysis.structure import region_names, signals_read
from stl_gym.logic.formula import Formula
from stl_gym.logic.semantics.primitives import Graph, Input, Span
from stl_gym.logic.semantics.text import text_comparisons
from stl_gym.traces.trace import Trace


class EmptyCellError(StlGymError):
    """A cell that is read is empty. It `is_leading` if its column has had no value yet."""

    is_leading = False


def columns_read(formula: Formula, regions: Mapping[str, Formula]) -> list[str]:
    """The columns of numbers, of text, and of truth values: the bare names that are no regions."""
    columns = {str(each): each.column for each in text_comparisons(formula)}
    return list(
        dict.fromkeys(columns.get(name, name) for name in signals_read(formula, regions, region_names(formula)))
    )


def engine_inputs(formula: Formula, regions: Mapping[str, Formula], trace: Trace) -> Trace:
    """The trace, with a further signal of 0s and 1s for each comparison with a text."""
    if not trace.labels:
        return trace
    comparisons, columns = text_comparisons(formula), dict(zip(trace.signals, trace.states.T, strict=True))

    def looked_up(name: str, convert: Callable[[str], float]) -> np.ndarray:
        table = np.array([*map(convert, trace.labels[name]), np.nan], float)
        return table[np.nan_to_num(columns[name], nan=-1).astype(int)]

    for each in (each for each in comparisons if each.column not in trace.labels):
        raise StlGymError(f"The column {each.column!r} is the time, so it cannot be compared with a text.")
    matches = {str(each): looked_up(each.column, each.text.__eq__) for each in comparisons}
    for name in trace.labels.keys() & set(signals_read(formula, regions, region_names(formula))):
        try:
            columns[name] = looked_up(name, float)
        except ValueError as error:
            raise StlGymError(
                f"The column {name!r} is compared with text, and also read as numbers: {error}."
            ) from None
    return trace._replace(signals=(*columns, *matches), states=np.column_stack([*columns.values(), *matches.values()]))


def text_notes(formula: Formula, trace: Trace) -> Iterator[str]:
    """Text is compared exactly, so a typing mistake would otherwise pass in silence."""

    def folded(text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold().strip(" .")

    for each in text_comparisons(formula):
        labels = trace.labels[each.column]
        if each.text not in labels:
            yield f"The column {each.column!r} never has {each.text!r}. {nearest_hint(each.text, labels[:1000])}"
        elif similar := [label for label in labels if label != each.text and folded(label) == folded(each.text)]:
            yield f"The column {each.column!r} also has {similar[0]!r}, which does not equal {each.text!r}."


def require_filled(trace: Trace, graph: Graph, spans: Mapping[int, Span], row: Callable[[int], int]) -> None:
    """Raise if a cell that is read is empty. ``row`` gives the row of each of the graph's steps."""
    for number, (start, stop) in spans.items():
        if isinstance(primitive := graph.primitives[number], Input) and start <= getattr(graph, "end", start):
            is_empty, name = np.isnan(trace.states[:, primitive.column]), trace.signals[primitive.column]
            for step in row(start) + np.flatnonzero(is_empty[row(start) : row(stop) + 1])[:1]:
                raise empty_cell(trace, name, step)


def empty_cell(trace: Trace, signal: str, step: int) -> EmptyCellError:
    error = EmptyCellError(
        f"The column {signal.split(' == ')[0]!r} has an empty cell at {trace.place(step)}. If it is logged less often "
        "than the others, --hold keeps its last value."
    )
    error.is_leading = bool(np.isnan(trace.states[:step, trace.signals.index(signal)]).all())
    return error
