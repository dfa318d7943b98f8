"""What the generalist learns from. It tries new tasks, and the planner shows what it should have done."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stl_gym.agents.generalist.policy import GeneralistPolicy
from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.program.vectors import Tracker, program_vectors
from stl_gym.logic.formula import Formula
from stl_gym.planning.gradient import GradientSolver
from stl_gym.planning.problems import Problems
from stl_gym.planning.refinement import refine
from stl_gym.progress import silent
from stl_gym.tasks.generation import anywhere, is_training, signatures
from stl_gym.tasks.templates import GOALS, RULES, Templates
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

_PLANNER = GradientSolver(guesses=8, iterations=100, retries=0, hops=0, device="cpu")
_SHARE_PUSHED = 0.15  # of attempts, which get noisy actions at first, so that lessons show how to recover
_MOST_VARIATIONS = 4  # of one formula in a round, on average
_GOOD, _NARROW = 0.2, 0.1  # robustness, in region widths


class Lessons(NamedTuple):
    nodes: np.ndarray  # (lessons, `LEAVES_FROM`): each one's formula
    starts: np.ndarray  # (lessons, states)
    actions: np.ndarray  # (lessons, horizon, controls)
    pushed_steps: np.ndarray  # (lessons,): these first actions are not to be imitated

    def take(self, rows: np.ndarray | slice) -> "Lessons":
        return Lessons(*(array[rows] for array in self))

    def join(self, other: "Lessons") -> "Lessons":
        return Lessons(*map(np.concatenate, zip(self, other, strict=True)))


def blank_observations(world: World, nodes: np.ndarray) -> np.ndarray:
    """Observations in which only the formula is filled in."""
    shown = np.zeros((len(nodes), world.observation.size + layout.SIZE), np.float32)
    shown[:, world.observation.size : world.observation.size + layout.LEAVES_FROM] = nodes
    return shown


def draw_formulas(
    like: Suite, generator: np.random.Generator, count: int, parents: Sequence[Formula] = (), share: float = 0.0
) -> Suite:
    """About ``count`` formulas from the training side of the generator. Some have a fourth part.

    That ``share`` of them are variations of the ``parents``.
    """
    templates, kinds, formulas = Templates(like.world, generator), GOALS + RULES, list[Formula]()
    total = 5 * count // 4 + 8
    varied = min(int(share * total), _MOST_VARIATIONS * len(parents))
    while not formulas:
        fresh = [templates.task(kinds[i % len(kinds)], 3 + (i % 5 == 0)) for i in range(total - varied)]
        variations = [templates.variation(parents[int(generator.integers(len(parents)))]) for _ in range(varied)]
        drawn = like.with_formulas([*fresh, *variations])
        formulas = [drawn[i] for i in np.flatnonzero(is_training(signatures(drawn))).tolist()]
    return like.with_formulas(formulas)


def hold_round(
    policy: GeneralistPolicy, suite: Suite, attempts: int, generator: np.random.Generator
) -> tuple[Lessons, np.ndarray, list[Formula]]:
    """A lesson for each attempt that proves feasible, and whether the policy failed it or only just passed.

    Last come the feasible formulas that it failed from one of the world's own starts.
    """
    world, unit = suite.world, suite.world.floor.region_width
    problems = _draw_problems(suite, attempts, generator)
    nodes = program_vectors(suite)[problems.index, : layout.LEAVES_FROM].astype(np.int16)
    pushed_steps = generator.integers(0, 2 * world.horizon // 3 + 1, len(nodes))
    pushed_steps *= generator.random(len(nodes)) < _SHARE_PUSHED
    tried = _attempt(policy, problems, nodes, pushed_steps, generator)
    own = problems.robustness(tried)
    # Staying close to the policy's own way makes lessons agree with each other.
    actions, taught = _polish(problems, tried, pushed_steps)
    if len(poor := np.flatnonzero(((taught < _GOOD * unit) | (own <= 0)) & (pushed_steps == 0))):
        plans = _PLANNER.solve(problems[poor], generator, silent).actions
        scores = problems[poor].robustness(plans)
        better = (scores > 0) & ((own[poor] <= 0) | (scores > taught[poor] + _NARROW * unit))
        if better.any():
            actions[poor[better]], taught[poor[better]] = _polish(problems[poor[better]], plans[better], 0)
    failed = (own <= 0) | ((own < _NARROW * unit) & (taught > own + _NARROW * unit))
    lessons = Lessons(nodes, problems.starts, actions.astype(np.float32), pushed_steps)
    failed &= (pushed_steps == 0) & (taught > 0)
    low, high = np.array(list(world.start.values())).T
    missed = problems.index[failed & (own <= 0) & ((low <= problems.starts) & (problems.starts <= high)).all(axis=1)]
    return lessons.take(taught > 0), failed[taught > 0], [suite[index] for index in missed]


def _draw_problems(suite: Suite, attempts: int, generator: np.random.Generator) -> Problems:
    """Half from the world's own starts, and half from anywhere, as after a switch."""
    index = np.arange(attempts) * len(suite) // attempts
    starts = anywhere(suite.world, generator, attempts)
    starts[::2] = suite.world.sample_starts(generator, len(starts[::2]))
    problems = Problems(suite, index, starts)
    still = suite.scorer.robustness(np.repeat(starts[:, None], suite.world.horizon + 1, axis=1), index)
    return problems[np.isfinite(still)]


def _attempt(
    policy: GeneralistPolicy,
    problems: Problems,
    nodes: np.ndarray,
    pushed_steps: np.ndarray,
    generator: np.random.Generator,
) -> np.ndarray:
    world, states, memory, actions = problems.suite.world, problems.starts, None, []
    tracker, shown = Tracker(world, len(nodes)), blank_observations(world, nodes)
    push = generator.uniform(0, 0.3, len(nodes))
    for t in range(world.horizon):
        shown[:, : world.observation.size] = world.observation.observe(states, t)
        tracker.record(states[:, None], t)
        tracker.write(t, shown)
        chosen, memory = policy.act(shown, memory)
        actions.append(generator.normal(chosen, (push * (t < pushed_steps))[:, None]).clip(-1, 1))
        states = world.simulate(states, actions[-1][:, None])[:, 1]
    return np.stack(actions, axis=1)


def _polish(problems: Problems, actions: np.ndarray, fixed_steps: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Make plans early and plain, unless that costs too much of their robustness."""
    polished = refine(problems, actions, 60, (1.5, 25.0), 0.004, fixed_steps)
    before, after = problems.robustness(actions), problems.robustness(polished)
    kept = after > np.minimum(before, np.minimum(before / 2, _GOOD * problems.suite.world.floor.region_width))
    return np.where(kept[:, None, None], polished, actions), np.where(kept, after, before)
