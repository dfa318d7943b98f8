"""Basin hopping (Wales and Doye, 1997): a deep search on one problem, past the local optima that walls make."""

from functools import partial

import numpy as np

from stl_gym.optim.lbfgs import maximise
from stl_gym.planning.problems import Problems
from stl_gym.planning.waypoints import tours

_POPULATION, _PARENTS, _NEWCOMERS, _FINALISTS = 64, 12, 16, 4
_BETAS, _ITERATIONS = (3.0, 10.0, 40.0), 40  # for regions 1 wide; the iterations at each β
_FINAL_BETAS = (150.0, 600.0)
_LEAST_GAIN = 0.02  # the share by which a hop must raise the robustness to count
_PATIENCE = 4  # hops in a row with no gain; one is enough if a satisfying plan was given and never beaten
_NEAR_MISS = 0.1  # region widths; a plan that fails by less is often caught between a wall and an edge


def hop(problem: Problems, actions: np.ndarray, most_hops: int, generator: np.random.Generator) -> np.ndarray:
    """Actions at least as good as those given. Each hop climbs from changed copies of the best, and from new tours."""
    tries, parents = problem[np.zeros(_POPULATION, int)], actions[None]
    best = problem.robustness(parents)[0]
    patience = 1 if best > 0 else _PATIENCE
    for number in range(most_hops):
        newcomers = _NEWCOMERS if number else _POPULATION - _NEWCOMERS
        copies = parents[np.arange(_POPULATION - newcomers) % len(parents)]
        guesses = [_perturbed(tries[newcomers:], copies, generator), tours(tries[:newcomers], generator)]
        parents = _fittest(problem, np.concatenate([parents, _maximised(tries, np.concatenate(guesses), _BETAS)]))
        earlier, best = best, problem.robustness(parents[:1])[0]
        is_near_miss = -_NEAR_MISS * problem.suite.margin_scale < best <= 0
        patience = _PATIENCE if is_near_miss or best > earlier + _LEAST_GAIN * abs(earlier) else patience - 1
        if not patience:
            break
    polished = _maximised(tries[: len(parents[:_FINALISTS])], parents[:_FINALISTS], _FINAL_BETAS)
    finalists = np.concatenate([actions[None], parents, polished])
    return finalists[tries[: len(finalists)].robustness(finalists).argmax()]


def _fittest(problem: Problems, actions: np.ndarray) -> np.ndarray:
    """The best, without copies. Smooth robustness ranks those that fail, since it sees how many steps do."""
    tries = problem[np.zeros(len(actions), int)]
    exact, smooth = tries.robustness(actions), tries.smooth(actions, _BETAS[1] / problem.suite.margin_scale)[0]
    order = np.lexsort((-smooth, -exact.clip(0)))
    _, firsts = np.unique((smooth[order] / problem.suite.margin_scale).round(3), return_index=True)
    return actions[order[np.sort(firsts)[:_PARENTS]]]


def _maximised(tries: Problems, actions: np.ndarray, betas: tuple[float, ...]) -> np.ndarray:
    for beta in betas:
        actions = maximise(partial(tries.smooth, beta=beta / tries.suite.margin_scale), actions, _ITERATIONS)
    return actions


def _perturbed(tries: Problems, actions: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Actions whose path is moved aside around a step that holds its robustness down. Half are shaken too."""
    world, count = tries.suite.world, len(actions)
    states = world.simulate(tries.starts, actions)
    beta = _BETAS[1] / tries.suite.margin_scale
    sensitivity = abs(tries.suite.scorer.gradient(states, tries.index, beta, None, actions)[1]).sum(axis=2)
    steps = (sensitivity / generator.exponential(size=sensitivity.shape)).argmax(axis=1)  # drawn in proportion
    near = np.exp(-(((np.arange(world.horizon + 1) - steps[:, None]) / generator.uniform(1, 4, (count, 1))) ** 2))
    kicks = 2 * tries.suite.margin_scale * generator.standard_normal((count, 1, 2))
    targets = states[..., world.position] + near[..., None] * kicks
    actions = maximise(partial(tries.closeness, targets=targets, weights=0.2 + near), actions, _ITERATIONS // 2)
    sizes = generator.uniform(0.1, 0.6, (count, 1, 1)) * (generator.random((count, 1, 1)) < 1 / 2)
    return (actions + sizes * generator.standard_normal(actions.shape)).clip(-1, 1)
