"""Train and score every row of the leaderboard on paper369, and print it as Markdown.

    python -m benchmarks.leaderboard runs/leaderboard [--epochs N] [ROW...]

By default BPTT gets as many environment steps as the Stable-Baselines3 algorithms take.
Each run has a folder of its own and is resumed, so a second call only scores the finished ones again.
"""

import argparse
import time
from dataclasses import asdict
from pathlib import Path
from statistics import median

import numba

import stl_gym
from benchmarks.speed.report import machine
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.agents.sb3.settings import ALGORITHMS
from stl_gym.workflows.studies.methods import METHODS, training_arguments
from stl_gym.workflows.tables import Table, spread

BPTT_SEEDS, OTHER_SEEDS = range(5), range(3)
REFERENCES = {"planner": "Planner (the ceiling)", "replay": "One replayed plan", "random": "Random actions"}
BASELINES = {"recurrent-ppo": "RecurrentPPO", "ppo": "PPO", "sac": "SAC"}
HEADER = ["Agent", "Mean robustness", "Satisfied", "Steps", "Seconds", "Cores", "Dynamics' gradients", "Command"]


def row(label, evaluations, steps, seconds, gradients, command):
    robustness = spread([evaluation.mean_robustness for evaluation in evaluations], ".4f")
    satisfied = spread([evaluation.share_satisfied for evaluation in evaluations], ".2%")
    return [
        label,
        robustness,
        satisfied,
        steps,
        f"{median(seconds):,.0f}",
        str(numba.config.NUMBA_NUM_THREADS),
        "yes" if gradients else "no",
        f"`{command}`",
    ]


def trained_row(label, runs, gradients, command):
    seconds = [run.log[-1]["seconds"] for run in runs]
    return row(label, [run.evaluation for run in runs], f"{runs[0].steps / 1e6:.2f} M", seconds, gradients, command)


def reference_row(name):
    began = time.perf_counter()
    evaluation = stl_gym.evaluate(name)
    return row(REFERENCES[name], [evaluation], "", [time.perf_counter() - began], name != "random", f"evaluate {name}")


def bptt_row(method, folder, epochs):
    arguments = training_arguments("tuned", method, stl_gym.Suite.load("paper369"), epochs)
    arguments["validations"] = BpttSettings().validations
    runs = [
        stl_gym.train(out=folder / f"{method}-{epochs}-{seed}", resume=True, seed=seed, **arguments)
        for seed in BPTT_SEEDS
    ]
    defaults = asdict(BpttSettings(starts=1))
    changes = [
        f"--set {name}={value}".lower() for name, value in arguments.items() if defaults.get(name, value) != value
    ]
    command = " ".join(["train --encoding", arguments["encoding"], *changes])
    return trained_row(f"BPTT: {METHODS[method].label}", runs, True, command)


def baseline_row(algo, folder):
    runs = [stl_gym.train(out=folder / f"{algo}-{seed}", resume=True, algo=algo, seed=seed) for seed in OTHER_SEEDS]
    return trained_row(BASELINES[algo], runs, False, f"train --algo {algo}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", help=", ".join(["references", *METHODS, *BASELINES]))
    parser.add_argument("--epochs", type=int, default=ALGORITHMS["ppo"].updates * ALGORITHMS["ppo"].envs // 369)
    options = parser.parse_intermixed_args()
    folder, chosen = options.folder, options.rows
    stl_gym.train(["F r1"], updates=1)  # compiles, so that no row pays for that
    rows = [reference_row(name) for name in REFERENCES if not chosen or "references" in chosen]
    rows += [bptt_row(method, folder, options.epochs) for method in METHODS if not chosen or method in chosen]
    rows += [baseline_row(algo, folder) for algo in BASELINES if not chosen or algo in chosen]
    print(machine()["Hardware"], end="\n\n")
    print(Table("", HEADER, sorted(rows, key=lambda cells: -float(cells[1].split()[0]))).markdown())
