"""The wall time and peak memory of a command in a new process."""

import json
import os
import subprocess
import sys
from tempfile import TemporaryDirectory
from typing import NamedTuple

STL_GYM = [sys.executable, "-m", "stl_gym"]

# On Linux a child's peak memory starts at its parent's, so a small process stands in between.
_GO_BETWEEN = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
seconds = time.perf_counter() - began
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak, done.stdout]))
sys.exit(done.returncode)
"""


class Process(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def launch(command, numba_cache=None):
    """Run a command in an empty folder, which is removed afterwards."""
    environment = {**os.environ, **({"NUMBA_CACHE_DIR": str(numba_cache)} if numba_cache else {})}
    with TemporaryDirectory() as folder:
        arguments = [sys.executable, "-c", _GO_BETWEEN, *command]
        done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}{done.stdout}")
    return Process(*json.loads(done.stdout))
