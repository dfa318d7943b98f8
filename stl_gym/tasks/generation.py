"""Generated tasks: random formulas that the planner can satisfy and that standing still does not."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from stl_gym.errors import JobError, StlGymError, require_known, require_whole
from stl_gym.limits import MAX_SUITE_SIZE
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.planning.planner import plan_suite
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.tasks.templates import DEEPER, GOALS, RULES, Templates
from stl_gym.world.suite import Suite
from stl_gym.world.world import World, WorldLike

SPLITS = {"train": GOALS + RULES, "unseen": GOALS + RULES, "deeper": DEEPER}
_PROBES = 128
_ONE_UNSEEN_IN = 5
# 16 + 64 + 256 guesses before a formula counts as infeasible.
_SEARCH: dict[str, Any] = {"guesses": 16, "iterations": 200, "retries": 2, "hops": 0}
_MOST_BARREN_ROUNDS = 4  # in a row, each twice as large, before the kinds that lack tasks give up their share


def generate_tasks(
    count: int = 1000,
    world: WorldLike = "paper",
    *,
    split: str = "train",
    seed: int = 0,
    rules: str = Rules.STRICT,
    progress: Progress = silent,
) -> Suite:
    """Feasible formulas, the same number of each kind if the world allows.

    A formula's family is the kind that it is sure to hold.
    ``"unseen"`` and ``"deeper"`` hold nothing that scores like a formula of ``"train"``, whatever the seeds.
    """
    require_whole("The count", count, most=MAX_SUITE_SIZE)
    require_known("split", split, SPLITS)
    world, kinds = World.load(world), SPLITS[split]
    generator, starts = stream(seed, "tasks", list(SPLITS).index(split)), _proving_starts(world)
    templates, seen, barren = Templates(world, generator), set[int](), 0
    found: dict[str, list[Formula]] = {kind: [] for kind in kinds}
    quotas, exhausted = _shares(count, kinds), list[str]()
    while (done := sum(map(len, found.values()))) < count:
        progress("Generating tasks", done, count)
        if barren == _MOST_BARREN_ROUNDS:
            exhausted += [kind for kind in kinds if len(found[kind]) < quotas[kind]]
            others = [kind for kind in kinds if kind not in exhausted]
            if not others:
                raise JobError(f"Only {done} different feasible tasks were found in the world {world.name}.")
            more, barren = _shares(count - done, others), 0
            quotas = {kind: len(found[kind]) + more.get(kind, 0) for kind in kinds}
        tries = (1 if split == "train" else _ONE_UNSEEN_IN) * 2**barren
        wanted = [kind for kind in kinds for _ in range(tries * _with_spares(quotas[kind] - len(found[kind])))]
        drawn = Suite([templates.task(kind) for kind in wanted], world, wanted, rules=rules)
        marks, fresh = signatures(drawn), []
        is_eligible = (is_training(marks) == (split == "train")) & needs_motion(drawn, starts[0])
        for index in np.flatnonzero(is_eligible).tolist():
            if marks[index] not in seen:
                seen.add(marks[index])
                fresh.append(index)
        for index in _feasible(drawn, fresh, starts, int(generator.integers(2**31))):
            found[wanted[index]] = [*found[wanted[index]], drawn[index]][: quotas[wanted[index]]]
        barren = barren + 1 if sum(map(len, found.values())) == done else 0
    progress("Generating tasks", count, count)
    families = [kind for kind in kinds for _ in found[kind]]
    return Suite([formula for kind in kinds for formula in found[kind]], world, families, f"tasks-{split}", rules)


def signatures(suite: Suite) -> np.ndarray:
    """A number for each formula, which is the same for all that score alike on every probe trajectory."""
    probes, marks = _probes(suite.world), []
    suite = Suite.load(suite, rules=Rules.CLASSIC)  # so that a formula is on one side of the split under all rules
    for index in range(len(suite)):
        scores = suite.robustness(probes, index) / suite.world.floor.region_width
        marks.append(zlib.crc32((scores.round(3) + 0.0).astype("<f4").tobytes()))
    return np.array(marks)


def is_training(marks: np.ndarray) -> np.ndarray:
    """Which signatures belong to training. So any amount of training stays clear of every test suite."""
    return marks % _ONE_UNSEEN_IN > 0


def needs_motion(suite: Suite, starts: np.ndarray) -> np.ndarray:
    """Which formulas have a finite score, but are not satisfied by staying at one start, or at a start each."""
    still = np.broadcast_to(starts[..., None, :], (len(suite), suite.world.horizon + 1, starts.shape[-1]))
    robustness, satisfied = suite.scorer.judge(
        still,
        np.arange(len(suite)),
        np.tile(suite.world.vehicle.rest_action, (*still.shape[:-2], suite.world.horizon, 1)),
    )
    return np.isfinite(robustness) & ~satisfied


def anywhere(world: World, generator: np.random.Generator, count: int) -> np.ndarray:
    """Starts all over the map, with any heading. None is in a collision."""
    if world.has_walls:
        ranges = {"x": world.extent[:2], "y": world.extent[2:]} | dict.fromkeys(world.dynamics.angles, (-np.pi, np.pi))
        return replace(world, start={**world.start, **ranges}).sample_starts(generator, count)
    starts, (left, right, bottom, top) = world.sample_starts(generator, count), world.extent
    border = world.floor.region_width
    starts[:, world.position] = generator.uniform([left, bottom], [right + border, top + border], (count, 2))
    for angle in world.dynamics.angles:
        starts[:, world.dynamics.states.index(angle)] = generator.uniform(-np.pi, np.pi, count)
    return starts


def _shares(count: int, kinds: Sequence[str]) -> dict[str, int]:
    return {kind: len(range(number, count, len(kinds))) for number, kind in enumerate(kinds)}


def _with_spares(lacking: int) -> int:
    return lacking and min(lacking + 4, 500)


def _probes(world: World) -> np.ndarray:
    """Random drives from the middle of the start area. They are not optimised, so every machine gets the same."""
    paper = World.load("paper")
    world = paper if world.has_map_of(paper) else world  # the published suites serve the world `hard` too
    generator, shape = stream(0, "tasks", len(SPLITS)), (_PROBES, world.horizon, len(world.controls))
    actions = generator.uniform(-0.3, 0.3, (_PROBES, 1, shape[2])) + generator.uniform(-0.7, 0.7, shape)
    return world.simulate(world.middle_start, actions)


def _proving_starts(world: World) -> np.ndarray:
    """The middle of the start area, then its corners, but at most half a region's width away."""
    ranges = np.array(list(world.start.values()))
    reach = np.minimum(np.ptp(ranges[world.position], axis=1), world.floor.region_width) / 2
    offsets = dict.fromkeys([(0.0, 0.0), *product(*((-way, way) for way in reach.tolist()))])
    starts = np.tile(world.middle_start, (len(offsets), 1))
    starts[:, world.position] += list(offsets)
    free = []
    for start in starts:
        with suppress(StlGymError):  # a corner may be in a collision
            free.append(world.check_starts(start))
    return np.array(free)


def _feasible(drawn: Suite, indices: Sequence[int], starts: np.ndarray, seed: int) -> list[int]:
    """Those that the planner satisfies from every start."""
    kept = np.array(indices, int)
    for start in starts:
        if len(kept):
            kept = kept[plan_suite(drawn.subset(kept), start=start, seed=seed, **_SEARCH).robustness[:, 0] > 0]
    return kept.tolist()
