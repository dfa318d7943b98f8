"""The data of DAgger (Ross, Gordon and Bagnell, arXiv 1011.0686), with the planner as the expert.

The policy tries new tasks, and the planner corrects each whole attempt.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stl_gym.agents.generalist.policy import GeneralistPolicy
from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.program.vectors import Tracker, program_vectors
from stl_gym.logic.formula import Formula
from stl_gym.planning import strategy
from stl_gym.planning.costs import Aim
from stl_gym.planning.gradient import GradientSolver
from stl_gym.planning.problems import Problems
from stl_gym.planning.refinement import refine
from stl_gym.progress import silent
from stl_gym.tasks.generation import anywhere, is_training, signatures
from stl_gym.tasks.templates import GOALS, RULES, Templates
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

_PLANNER = GradientSolver(guesses=8, iterations=100, retries=0, hops=0, device="cpu")
_SHARE_PUSHED = 0.15  # of attempts, which get noisy actions at first, so that the expert shows how to recover
_MOST_VARIATIONS = 4  # of one formula in a round, on average
_GOOD, _NARROW = 0.2, 0.1  # robustness, in region widths


class Demonstrations(NamedTuple):
    """The expert's episodes, as open-loop plans. The fields' names are keys of a checkpoint."""

    nodes: np.ndarray  # (demonstrations, `LEAVES_FROM`): each one's formula
    starts: np.ndarray  # (demonstrations, states)
    actions: np.ndarray  # (demonstrations, horizon, controls)
    pushed_steps: np.ndarray  # (demonstrations,): these first actions are not to be imitated

    def take(self, rows: np.ndarray | slice) -> "Demonstrations":
        """Those that an index, a mask or a slice selects."""
        return Demonstrations(*(array[rows] for array in self))

    def join(self, other: "Demonstrations") -> "Demonstrations":
        """These, then the others."""
        return Demonstrations(*map(np.concatenate, zip(self, other, strict=True)))


def blank_observations(world: World, nodes: np.ndarray) -> np.ndarray:
    """Observations ``(len(nodes), width)`` in which only the formulas' ``nodes`` are filled in."""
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


def dagger_round(
    policy: GeneralistPolicy, suite: Suite, attempts: int, generator: np.random.Generator
) -> tuple[Demonstrations, np.ndarray, list[Formula]]:
    """Let the policy make ``attempts`` at the suite's formulas, and the planner correct them.

    Returns:
        A demonstration for each attempt that proves feasible; for each of those, whether the policy failed or only
            just passed; and the feasible formulas that it failed from one of the world's own starts.
    """
    world, unit = suite.world, suite.world.floor.region_width
    problems = _draw_problems(suite, attempts, generator)
    nodes = program_vectors(suite)[problems.index, : layout.LEAVES_FROM].astype(np.int16)
    pushed_steps = generator.integers(0, 2 * world.horizon // 3 + 1, len(nodes))
    pushed_steps *= generator.random(len(nodes)) < _SHARE_PUSHED
    tried = _attempt(policy, problems, nodes, pushed_steps, generator)
    own = problems.robustness(tried)
    # Staying close to the policy's own way makes demonstrations agree with each other.
    actions, expert = _polish(problems, tried, pushed_steps)
    if len(poor := np.flatnonzero(((expert < _GOOD * unit) | (own <= 0)) & (pushed_steps == 0))):
        plans = _plan(problems[poor], generator)
        scores = problems[poor].robustness(plans)
        better = (scores > 0) & ((own[poor] <= 0) | (scores > expert[poor] + _NARROW * unit))
        if better.any():
            actions[poor[better]], expert[poor[better]] = _polish(problems[poor[better]], plans[better], 0)
    failed = (own <= 0) | ((own < _NARROW * unit) & (expert > own + _NARROW * unit))
    demos = Demonstrations(nodes, problems.starts, actions.astype(np.float32), pushed_steps)
    failed &= (pushed_steps == 0) & (expert > 0)
    low, high = np.array(list(world.start.values())).T
    missed = problems.index[failed & (own <= 0) & ((low <= problems.starts) & (problems.starts <= high)).all(axis=1)]
    return demos.take(expert > 0), failed[expert > 0], [suite[index] for index in missed]


def _plan(problems: Problems, generator: np.random.Generator) -> np.ndarray:
    if problems.suite.world.has_walls:  # gradients alone find no doorway
        return strategy.solve(problems, _PLANNER, Aim(None), generator, silent)[0].actions
    return _PLANNER.solve(problems, generator, silent).actions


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
    world, states, hidden, actions = problems.suite.world, problems.starts, None, []
    tracker, shown = Tracker(world, len(nodes)), blank_observations(world, nodes)
    push = generator.uniform(0, 0.3, len(nodes))
    for t in range(world.horizon):
        shown[:, : world.observation.size] = world.observation.observe(states, t)
        tracker.record(states[:, None], t)
        tracker.write(t, shown)
        chosen, hidden = policy.act(shown, hidden)
        actions.append(generator.normal(chosen, (push * (t < pushed_steps))[:, None]).clip(-1, 1))
        states = world.simulate(states, actions[-1][:, None])[:, 1]
    return np.stack(actions, axis=1)


def _polish(problems: Problems, actions: np.ndarray, fixed_steps: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Make plans early and plain, unless that costs too much of their robustness."""
    polished = refine(problems, actions, 60, (1.5, 25.0), 0.004, fixed_steps)
    before, after = problems.robustness(actions), problems.robustness(polished)
    kept = after > np.minimum(before, np.minimum(before / 2, _GOOD * problems.suite.world.floor.region_width))
    return np.where(kept[:, None, None], polished, actions), np.where(kept, after, before)
