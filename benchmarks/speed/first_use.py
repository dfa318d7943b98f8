"""What a new process waits for, with and without compiled code in the cache."""

import sys
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed.processes import STL_GYM, launch
from benchmarks.speed.report import Seconds, Table, verdict

_FIRST_STEP = """
import gymnasium, stl_gym
env = gymnasium.make("STL2D-v0")
env.reset(seed=0)
env.step(env.action_space.sample())
"""

# The command, its warm repeats, and the target for its warm time.
USES = {
    "`stl-gym --help`": ([*STL_GYM, "--help"], 5, 0.3),
    "Import, make and first step": ([sys.executable, "-c", _FIRST_STEP], 3, 2.0),
    "`stl-gym run 'F[0,20] r2_2'`": ([*STL_GYM, "run", "F[0,20] r2_2"], 3, None),
    "`stl-gym train --updates 1`": ([*STL_GYM, "train", "--updates", "1"], 1, None),
}


def run(quick):
    rows = []
    for use, (command, repeats, target) in list(USES.items())[: -1 if quick else None]:
        if quick:
            cold, warm = "skipped", [launch(command)]
        else:
            with TemporaryDirectory() as cache:
                cold, warm = Seconds(launch(command, cache).seconds), [launch(command, cache) for _ in range(repeats)]
        seconds = Seconds(median(process.seconds for process in warm))
        judged = verdict(Seconds(target), seconds <= target) if target else None
        rows.append([use, cold, seconds, f"{warm[0].peak_bytes / 1e6:,.0f} MB", judged])
    yield Table(
        "First use",
        ["Use", "Cold", "Warm", "Peak memory, warm", "Target, warm"],
        rows,
        "Wall time of a new process, with Python's own start. Each cold run has an empty `NUMBA_CACHE_DIR`.",
    )
