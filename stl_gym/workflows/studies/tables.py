"""The study's tables, each beside the paper's figures."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median

from stl_gym.agents.bptt.network_agent import NetworkAgent
from stl_gym.agents.run_folder import FinishedRun
from stl_gym.embeddings.encoding import Encoding
from stl_gym.workflows.studies import published
from stl_gym.workflows.studies.methods import METHODS
from stl_gym.workflows.tables import Table, spread

Runs = dict[str, dict[str, list[FinishedRun]]]  # by recipe, then by method, then a run for each seed

THRESHOLDS = (0.2, 0.3, 0.4, 0.44)
_TIMING_NOISE = 1.2  # times within this factor count as a tie
RECIPE_LABELS = {"published": "As published", "tuned": "Tuned"}


def make_tables(runs: Runs, embeddings: Mapping[str, Encoding]) -> dict[str, Table]:
    """All of the report's tables by name, from the runs and the labelled encodings of ``paper369``."""
    return {
        "claims": _claims(runs),
        "scores": _scores(runs),
        "table_2": _embedding_times(runs),
        "table_3": _neighbours(embeddings),
        "patterns": _patterns(embeddings),
        "table_5": _times_to_thresholds(runs),
        "table_6": _parameters(runs),
    }


def seconds_to(runs: Sequence[FinishedRun], threshold: float) -> float:
    """The median over seeds of the time to the first validation at or above the threshold; infinite for never."""
    reached = ((row["seconds"] for row in run.log if row["mean_robustness"] >= threshold) for run in runs)
    return median(next(times, math.inf) for times in reached)


def count_parameters(run: FinishedRun) -> int:
    """The weights that can affect an action, and STL2vec's vectors."""
    agent = run.agent
    assert isinstance(agent, NetworkAgent)
    architecture, first_layer = agent.architecture, agent.weights["layer0"]
    ignored_inputs = int((agent.scaling[1, : architecture.features] == 0).sum())
    weights = sum(matrix.size for matrix in agent.weights.values()) - ignored_inputs * first_layer[..., 0].size
    return weights + (agent.encoding.vectors.size if agent.encoding.kind == "stl2vec" else 0)


def _final(runs: Sequence[FinishedRun]) -> float:
    return fmean(run.mean_robustness for run in runs)


def _time(seconds: float | None) -> str:
    return "never" if seconds in (None, math.inf) else f"{seconds:,.{int(seconds < 100)}f}"


def _scores(runs: Runs) -> Table:
    rows = [
        [
            RECIPE_LABELS[recipe],
            METHODS[method].label,
            spread([run.mean_robustness for run in done], ".4f"),
            spread([run.satisfied for run in done], ".2%"),
            str(published.BEST_ROBUSTNESS.get(method, "")) if recipe == "published" else "",
        ]
        for recipe in runs
        for method, done in runs[recipe].items()
    ]
    return Table("Final scores", ["Recipe", "Method", "Mean robustness", "Satisfied", "Paper (other scale)"], rows)


def _embedding_times(runs: Runs) -> Table:
    rows = [
        [label, _time(published.SECONDS[stage])]
        + [_time(median(run.seconds[stage] for run in runs[recipe]["stl2vec"])) for recipe in runs]
        for stage, label in (("planning", "Data set generation"), ("embedding", "Training STL2vec"))
    ]
    header = ["Procedure", "Paper (369 formulas)", *(f"{RECIPE_LABELS[recipe]} (194)" for recipe in runs)]
    return Table("Table II: seconds to obtain STL2vec", header, rows)


def _nearest(example: str, embeddings: Mapping[str, Encoding]) -> list[Sequence[tuple[object, float]]]:
    """The paper's neighbours of an example, then each embedding's."""
    theirs = published.NEIGHBOURS[example]
    return [theirs, *(encoding.similar(example, len(theirs)) for encoding in embeddings.values())]


def _neighbours(embeddings: Mapping[str, Encoding]) -> Table:
    rows = []
    for example in published.NEIGHBOURS:
        for rank, neighbours in enumerate(zip(*_nearest(example, embeddings), strict=True)):
            rows.append([f"`{example}`" * (rank == 0), *(f"`{spec}` {cosine:.2f}" for spec, cosine in neighbours)])
    return Table("Table III: nearest specifications by cosine", ["Example", "Paper", *embeddings], rows)


def _patterns(embeddings: Mapping[str, Encoding]) -> Table:
    rows = []
    for example, (words, pattern) in zip(published.NEIGHBOURS, published.PATTERNS, strict=True):
        lists = _nearest(example, embeddings)
        counts = [sum(bool(re.fullmatch(pattern, str(spec))) for spec, _ in neighbours) for neighbours in lists]
        rows.append([f"`{example}`", words, *(f"{count} of 4" for count in counts)])
    return Table("Table III's patterns: neighbours that fit", ["Example", "Pattern", "Paper", *embeddings], rows)


def _times_to_thresholds(runs: Runs) -> Table:
    rows = [
        [RECIPE_LABELS[recipe], METHODS[method].label, *(_time(seconds_to(done, level)) for level in THRESHOLDS)]
        for recipe in runs
        for method, done in runs[recipe].items()
    ]
    rows.append(["Paper", "its own thresholds", *map(str, published.THRESHOLDS)])
    rows += [
        ["Paper", METHODS[name].label, *map(_time, times)] for name, times in published.SECONDS_TO_THRESHOLDS.items()
    ]
    title = "Table V: seconds to a mean robustness, with planning and embedding (median over seeds)"
    return Table(title, ["Recipe", "Method", *map(str, THRESHOLDS)], rows)


def _parameters(runs: Runs) -> Table:
    rows = []
    for method, done in runs["tuned"].items():
        counts = [published.PARAMETERS.get(method), published.parameters_by_formula(method, len(done[0].agent.suite))]
        counts += [count_parameters(runs[recipe][method][0]) if method in runs[recipe] else None for recipe in runs]
        rows.append([METHODS[method].label, *("" if count is None else f"{count:,}" for count in counts)])
    counted = (f"Counted, {RECIPE_LABELS[recipe].lower()}" for recipe in runs)
    return Table("Table VI: parameters", ["Method", "Paper's table", "Paper's formula", *counted], rows)


Verdict = tuple[bool | None, str]  # None where the ranges over seeds overlap
_VERDICTS = {True: "Holds", False: "Does not hold", None: "Unclear"}
Claim = Callable[[dict[str, list[FinishedRun]]], Verdict]


def _sooner_than(rival: str) -> Claim:
    def claim(runs: dict[str, list[FinishedRun]]) -> Verdict:
        pairs = [(seconds_to(runs["stl2vec"], level), seconds_to(runs[rival], level)) for level in THRESHOLDS[:3]]
        wins = sum(_TIMING_NOISE * ours < theirs for ours, theirs in pairs)
        return wins == len(pairs), f"sooner to {wins} of the first 3 thresholds"

    return claim


def _falls_short(method: str, level: float) -> Claim:
    return lambda runs: (seconds_to(runs[method], level) == math.inf, f"it ends at {_final(runs[method]):.3f}")


def _ends_above(method: str, other: str) -> Claim:
    def claim(runs: dict[str, list[FinishedRun]]) -> Verdict:
        ours, theirs = ([run.mean_robustness for run in runs[name]] for name in (method, other))
        apart = min(ours) > max(theirs) or max(ours) < min(theirs)
        return fmean(ours) > fmean(theirs) if apart else None, f"{fmean(ours):.4f} against {fmean(theirs):.4f}"

    return claim


def _far_smaller(runs: dict[str, list[FinishedRun]]) -> Verdict:
    ratio = count_parameters(runs["separate"][0]) / count_parameters(runs["stl2vec"][0])
    return ratio >= 24, f"{ratio:.0f} times"


_CLAIMS: dict[str, Claim] = {
    "STL2vec learns sooner than one-hot": _sooner_than("one_hot"),
    "STL2vec learns sooner than one controller each": _sooner_than("separate"),
    "STL2vec ends above one-hot": _ends_above("stl2vec", "one_hot"),
    "One-hot never reaches the third threshold": _falls_short("one_hot", THRESHOLDS[2]),
    "Integers never reach the first threshold": _falls_short("integer", THRESHOLDS[0]),
    "One controller each ends above STL2vec": _ends_above("separate", "stl2vec"),
    "One controller each has 24 times the parameters, or more": _far_smaller,
}


def _claims(runs: Runs) -> Table:
    rows = []
    for statement, claim in _CLAIMS.items():
        verdicts = (claim(runs[recipe]) for recipe in runs)
        rows.append([statement, *(f"{_VERDICTS[holds]}: {why}" for holds, why in verdicts)])
    return Table("The paper's claims", ["Claim", *(RECIPE_LABELS[recipe] for recipe in runs)], rows)
