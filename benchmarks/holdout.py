"""Control for formulas that neither the vectors nor the controller were fitted on.

    python -m benchmarks.holdout

A fifth of the pairs of goals is held out, in either order and in every family at once. Each seed has its own split.
"""

import numpy as np

import stl_gym
from stl_gym.embeddings import Encoding
from stl_gym.logic.analysis.structure import region_roles
from stl_gym.logic.formula import Region
from stl_gym.seeds import stream
from stl_gym.workflows.tables import Table, spread

SUITE, SEEDS = stl_gym.Suite.load("paper369"), range(3)
OPERATORS = ("&", "|", "!", "U", "G", "F[0,20]", "F[0,15]", "F[0,10]", "F[11,20]")
GOALS = [name for name in SUITE.world.regions if "_" in name]


def split(seed):
    goals = [tuple(sorted(region_roles(formula).goals)) for formula in SUITE]
    pairs = sorted({pair for pair in goals if len(pair) == 2})
    held = {pairs[index] for index in stream(seed, "study").permutation(len(pairs))[: len(pairs) // 5]}
    is_held = np.array([pair in held for pair in goals])
    return SUITE.subset(np.flatnonzero(~is_held)), SUITE.subset(np.flatnonzero(is_held))


def multi_hot(formula):
    """Which regions and operators occur."""
    parts = set(formula.walk())
    return [Region(name) in parts for name in GOALS] + [operator in str(formula) for operator in OPERATORS]


def ordered_multi_hot(formula):
    """A stronger control, made for this suite: the first and the last region have entries of their own."""
    regions = [part.name for part in formula.walk() if isinstance(part, Region)]
    return [name == regions[end] for end in (0, -1) for name in GOALS] + multi_hot(formula)[len(GOALS) :]


class NearestFormula:
    """The trained controller, shown the vector of the training formula that is nearest by cosine."""

    def __init__(self, agent, held):
        encoding = agent.encoding
        nearest = encoding.encode([encoding.similar(formula, 1)[0][0] for formula in held])
        self.predict, self.env_kwargs = agent.predict, {"encoding": Encoding("nearest", held, nearest)}


def evaluations(seed):
    seen, held = split(seed)
    agent = stl_gym.train(seen, seed=seed).agent
    agents = {
        "STL2vec, placed without planning": agent,
        "The nearest training formula's controller": NearestFormula(agent, held),
        "Multi-hot of regions and operators": stl_gym.train(seen, encoding=multi_hot, seed=seed).agent,
        "Multi-hot with first and last region apart": stl_gym.train(seen, encoding=ordered_multi_hot, seed=seed).agent,
    }
    return {label: stl_gym.evaluate(each, held) for label, each in agents.items()}


if __name__ == "__main__":
    results = [evaluations(seed) for seed in SEEDS]
    rows = [
        [
            label,
            spread([result[label].share_satisfied for result in results], ".1%"),
            spread([result[label].mean_robustness for result in results]),
        ]
        for label in results[0]
    ]
    print("Formulas held out:", ", ".join(str(len(split(seed)[1])) for seed in SEEDS), end="\n\n")
    print(Table("", ["Method", "Satisfied", "Mean robustness"], rows).markdown())
