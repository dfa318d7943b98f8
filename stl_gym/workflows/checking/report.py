"""Many requirements against many logs, in one process."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import Formula
from stl_gym.traces.trace import Reading
from stl_gym.workflows.checking import wording
from stl_gym.workflows.checking.judgement import Judgement
from stl_gym.workflows.checking.judging import Judge
from stl_gym.workflows.checking.requirements import Requirement, load_requirements
from stl_gym.world.world import WorldLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LISTED = 100  # violations in a JUnit failure
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, eq=False)
class Result:
    """One requirement on one trace. It keeps no samples, so that many long logs fit in memory."""

    requirement: Requirement
    trace: str  # its path or name
    error: str | None = None  # why there is no verdict
    satisfied: bool | None = None
    robustness: float | None = None
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)  # from `Judgement.summary`
    text: str = field(default="", repr=False)  # the verdict and its reasons
    time: str = field(default="", repr=False)  # a sentence on the time column
    first_violations: Sequence[str] = field(default=(), repr=False)
    stretches: np.ndarray | None = field(default=None, repr=False)  # from `Judgement.stretches`
    length: float = field(default=0, repr=False)  # of the trace, in the unit of the stretches

    @staticmethod
    def of(judgement: Judgement, trace: str) -> "Result":
        lines = wording.verdict_text(judgement), wording.cause_text(judgement), *judgement.notes
        return Result(
            Requirement(judgement.name, judgement.formula),
            trace,
            None,
            judgement.satisfied,
            judgement.robustness,
            judgement.summary(),
            "\n".join([*lines, wording.violations_text(judgement, _MOST_LISTED)]).strip(),
            wording.time_text(judgement),
            [
                wording.stretch_text(judgement, each, with_steps=False)
                for each in judgement.violations[: wording.MOST_PRINTED]
            ],
            judgement.stretches(),
            float(judgement.trace.places[-1]),
        )

    def __bool__(self) -> bool:
        return bool(self.satisfied)

    def summary(self) -> dict[str, Any]:
        name, formula = self.requirement
        failed = {"formula": str(formula), "robustness": None, "satisfied": None, "error": self.error}
        return {"name": name, "trace": self.trace, **(self.data or failed)}


@dataclass(frozen=True, eq=False)
class Report:
    """A result for each trace and requirement, trace by trace. It is true if all are satisfied."""

    results: list[Result]

    def __bool__(self) -> bool:
        return all(self.results)

    @property
    def errors(self) -> list[Result]:
        return [result for result in self.results if result.error]

    def by_trace(self) -> dict[str, list[Result]]:
        groups: dict[str, list[Result]] = {}
        for result in self.results:
            groups.setdefault(result.trace, []).append(result)
        return groups

    def summary(self) -> dict[str, Any]:
        """Plain data, as ``--json`` prints it."""
        return {"satisfied": bool(self), "errors": len(self.errors), "results": [x.summary() for x in self.results]}

    def junit(self) -> str:
        """A JUnit XML report: a suite for each trace, and a case for each requirement."""
        root = ElementTree.Element("testsuites", _counts(self.results), name="stl-gym check")
        for trace, results in self.by_trace().items():
            suite = ElementTree.SubElement(root, "testsuite", _counts(results), name=trace)
            for result in results:
                case = ElementTree.SubElement(suite, "testcase", classname=trace, name=result.requirement.label)
                text = result.error or result.text
                tag = "error" if result.error else "system-out" if result else "failure"
                detail = ElementTree.SubElement(case, tag, {} if result else {"message": text.splitlines()[0]})
                detail.text = f"{result.requirement.formula}\n{text}\n{result.time}"
        ElementTree.indent(root)
        return _NOT_XML.sub("?", '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode"))

    def plot(self) -> "Figure":
        """A panel for each trace, with a lane for each requirement that shows when it is violated."""
        from stl_gym.rendering.signals import Lane, plot_lanes

        def lane(result: Result) -> Lane:
            is_timed = result.data.get("period") is not None
            return Lane(result.requirement.label, result.robustness, result.stretches, result.length, is_timed)

        return plot_lanes({trace: list(map(lane, results)) for trace, results in self.by_trace().items()})


def _counts(results: Sequence[Result]) -> dict[str, str]:
    failures, errors = sum(each.satisfied is False for each in results), sum(bool(each.error) for each in results)
    return {"tests": str(len(results)), "failures": str(failures), "errors": str(errors)}


def check_all(
    requirements: str | os.PathLike[str] | Formula | Sequence[str | Formula | Requirement],
    traces: Any,
    world: WorldLike | None = None,
    *,
    rules: str | None = None,
    intervals: str | None = None,
    **reading: Any,
) -> Report:
    """Judge each requirement on each trace. A trace is read once, and what cannot be judged stops nothing else.

    Args:
        requirements: the path or the text of a file of requirements, or a list of formulas.
        traces: a list of what `check` takes, or one such trace.
        world, rules, intervals, reading: as for `check`.
    """
    sources = requirements if isinstance(requirements, list | tuple) else [requirements]
    loaded = [each for source in sources for each in load_requirements(source)]  # type: ignore[arg-type]
    traces = traces if isinstance(traces, list | tuple) else list(traces) if isinstance(traces, Iterator) else [traces]
    if not (loaded and traces):
        raise StlGymError(f"There are no {'traces' if loaded else 'requirements'}, so there is nothing to check.")
    for name in reading.keys() - Reading.__dataclass_fields__.keys():
        raise StlGymError(f"Unknown option {name!r}. Known: {', '.join(Reading.__dataclass_fields__)}.")
    judge, results = Judge(world, rules, intervals, Reading(**reading)), list[Result]()
    for number, trace in enumerate(traces):
        results += _results(
            judge, loaded, trace, str(trace) if isinstance(trace, str | os.PathLike) else f"trace {number}"
        )
    return Report(results)


def _results(judge: Judge, requirements: Sequence[Requirement], trace: Any, name: str) -> Iterator[Result]:
    try:
        log = judge.read(requirements, trace)
    except StlGymError as error:
        yield from [Result(requirement, name, str(error)) for requirement in requirements]
        return
    for requirement in requirements:
        try:
            yield Result.of(judge.judge(requirement, log), name)
        except StlGymError as error:
            yield Result(requirement, name, str(error))
