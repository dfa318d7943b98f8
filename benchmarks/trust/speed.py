"""The CPU time of `stl-gym check` on a long trace: python -m benchmarks.trust.speed"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import stl_gym

ROWS = 10**6
CHECKED = "G (p > 2 -> F[0,1000] q > 2)"


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def command_seconds(path):
    began = children_seconds()
    command = [sys.executable, "-m", "stl_gym", "check", CHECKED, path, "--intervals", "rows"]
    status = subprocess.run(command, capture_output=True).returncode
    assert status in (0, 1)
    return children_seconds() - began


def seconds(call, *arguments):
    began = time.process_time()
    call(*arguments)
    return time.process_time() - began


def main():
    states = np.random.default_rng(0).standard_normal((ROWS, 2))
    with tempfile.TemporaryDirectory() as scratch:
        path, table = Path(scratch) / "trace.csv", np.column_stack([np.arange(ROWS) / 100, states])
        np.savetxt(path, table, "%.2f,%.6f,%.6f", header="time,p,q", comments="")
        print(f"stl-gym check, {ROWS:,} rows: {median(command_seconds(path) for _ in range(3)):.2f} s")
    columns = dict(zip("pq", states.T, strict=True))
    print(f"stl_gym.check, from arrays: {median(seconds(stl_gym.check, CHECKED, columns) for _ in range(3)):.3f} s")


if __name__ == "__main__":
    main()
