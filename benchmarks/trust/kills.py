"""Kill `stl-gym train` at random moments, and resume it: python -m benchmarks.trust.kills

The job is tiny and saves after every few updates, so that many kills land in a write. Each is forked from this
process, which has done the imports: the moments then fall within the run itself. It needs Linux or macOS.
"""

import argparse
import multiprocessing
import random
import signal
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

import stl_gym
from stl_gym import cli
from stl_gym.storage import load_arrays, load_description

SPECS = "F[0,20] r2_2\nF[0,20] r3_1\nF[0,20] r1_3\n"
SETTINGS = ("updates=120", "starts=4", "validations=40", "validation_starts=2")


def train(folder):
    changes = [word for setting in SETTINGS for word in ("--set", setting)]
    arguments = ["train", "--specs", str(folder.parent / "specs.txt"), "--out", str(folder), "--resume", *changes]
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as errors:
        if cli.main(arguments):
            raise RuntimeError(errors.getvalue())


def killed(folder, seconds):
    process = multiprocessing.get_context("fork").Process(target=train, args=(folder,))
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    return process.exitcode == -signal.SIGKILL


def read_all(folder):
    """Open every stored file that is there, and say how far the run had come."""
    stage = "before the record"
    if (folder / "run.json").exists():
        load_description(folder / "run.json", "run")
        stage = "planning or embedding"
    if (folder / "encoding.safetensors").exists():
        stl_gym.embeddings.load(folder / "encoding.safetensors")
    if (folder / "checkpoint.safetensors").exists():
        log = load_arrays(folder / "checkpoint.safetensors", "checkpoint")[1]["log"]
        stage = f"after update {log[-1]['updates'] if log else 0}"
    if (folder / "agent.safetensors").exists():
        stl_gym.agents.load(folder)
    return stage + (", in a write" if any(folder.glob(".partial-*")) else "")


def weights(folder):
    return {name: array.tobytes() for name, array in load_arrays(folder / "agent.safetensors", "agent")[0].items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    moments, same = random.Random(arguments.seed), 0
    torch.set_num_threads(1)  # thread pools do not survive a fork
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        root = Path(scratch)
        (root / "specs.txt").write_text(SPECS)
        train(root / "warm")
        began = time.time()
        killed(root / "unbroken", None)
        duration = (root / "unbroken" / "evaluation.json").stat().st_mtime - began
        for number in range(arguments.kills):
            # One moment from each equal stretch of the run, so that no stage is missed by chance.
            folder, moment = root / f"run{number}", (number + moments.random()) / arguments.kills * duration
            if not killed(folder, moment):
                raise RuntimeError("The run ended before its kill.")
            stage = read_all(folder)
            train(folder)
            matches = weights(folder) == weights(root / "unbroken")
            print(f"Killed at {moment:.2f} s, {stage}: resumed to {'the same' if matches else 'OTHER'} weights")
            same += matches
    print(f"{same} of {arguments.kills} killed runs were readable, and resumed to the unbroken run's weights.")
    return int(same < arguments.kills)


if __name__ == "__main__":
    sys.exit(main())
