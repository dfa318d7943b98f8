"""Train and score every row of the leaderboard of STL2D-Hard-v0, and print it as Markdown.

    python -m benchmarks.leaderboard_hard runs/hard

Agents train on tasks-train and are scored on tasks-unseen, both in the world `hard`. Runs are resumed.
"""

import argparse
from pathlib import Path

import stl_gym
from stl_gym.seeds import stream
from stl_gym.workflows.tables import Table

STARTS = 3
UNTRAINED = {
    "generalist": "The shipped generalist",
    "replanner": "A plan that is mended at each step",
    "planner": "A plan from the episode's own start, without feedback",
    "replay": "One replayed plan",
    "random": "Random actions",
}
TRAINED = {
    "Generalist, short training": {"algo": "generalist", "updates": 1000},
    "The same with no memory": {"algo": "generalist", "updates": 1000, "memory": False},
    "BPTT with STL2vec": {"algo": "bptt"},
    "RecurrentPPO with STL2vec": {"algo": "recurrent-ppo"},
    "RecurrentPPO with the program": {"algo": "recurrent-ppo", "encoding": "program"},
}


def row(label, episodes, seconds="", command=""):
    cells = [label, f"{episodes.share_satisfied:.1%}", f"{episodes.mean_robustness:.3f}", seconds, command]
    print(*cells, sep="; ", flush=True)
    return cells


def trained_row(label, folder, test):
    arguments = TRAINED[label]
    out = folder / "-".join(map(str, arguments.values()))
    run = stl_gym.train("tasks-train", "hard", out=out, resume=True, validations=5, validation_starts=1, **arguments)
    options = [
        f"--{name} {value}" if name in ("algo", "encoding", "updates") else f"--set {name}={value}".lower()
        for name, value in arguments.items()
    ]
    episodes = stl_gym.evaluate(run.agent, test, starts=STARTS)
    return row(label, episodes, f"{run.log[-1]['seconds']:,.0f}", f"`{' '.join(options)}`")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, test = parser.parse_args().folder, stl_gym.Suite.load("tasks-unseen", "hard")
    rows = [trained_row(label, folder, test) for label in TRAINED]
    rows += [row(label, stl_gym.evaluate(name, test, starts=STARTS)) for name, label in UNTRAINED.items()]
    origins = test.draw_starts(stream(0, "evaluation"), STARTS)
    ideal = stl_gym.plan(test, start=origins, starts=STARTS, guesses=16, retries=1)
    rows.append(row("The planner if there were no noise (the ceiling)", ideal))
    rows.sort(key=lambda cells: -float(cells[1].rstrip("%")))
    print(Table("", ["Agent", "Satisfied", "Mean robustness", "Training seconds", "Options"], rows).markdown())
