"""How many updates STL2vec and tuned one-hot need for a mean robustness of 0.475 on paper369.

    python -m benchmarks.efficiency

The learning rate and β follow the length of a run, so each budget is a run of its own.
"""

from statistics import fmean

import numpy as np

import stl_gym
from stl_gym.workflows.studies.methods import METHODS, training_arguments
from stl_gym.workflows.tables import Table, spread

BUDGETS, SEEDS, TARGET = (150, 200, 250, 300, 400, 500), range(3), 0.475


def scores(method, updates):
    arguments = training_arguments("tuned", method, stl_gym.Suite.load("paper369"), updates) | {"validations": 1}
    return [stl_gym.train(seed=seed, **arguments).evaluation.mean_robustness for seed in SEEDS]


def updates_needed(means):
    """Where the line between the budgets last crosses the target."""
    below = [index for index, mean in enumerate(means) if mean < TARGET]
    if not below or below[-1] == len(BUDGETS) - 1:
        return f"over {BUDGETS[-1]}" if below else f"under {BUDGETS[0]}"
    return f"{np.interp(TARGET, means[below[-1] :][:2], BUDGETS[below[-1] :][:2]):.0f}"


if __name__ == "__main__":
    results = {method: [scores(method, updates) for updates in BUDGETS] for method in ("stl2vec", "one_hot")}
    rows = [
        [str(updates), *(spread(found[index]) for found in results.values())] for index, updates in enumerate(BUDGETS)
    ]
    rows.append([f"Updates to {TARGET}", *(updates_needed(list(map(fmean, found))) for found in results.values())])
    print(Table("", ["Updates", *(METHODS[method].label for method in results)], rows).markdown())
