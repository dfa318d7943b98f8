import os
import subprocess
import sys

import pytest

KERNELS = """
from stl_gym.compiled.jit import kernel
from stl_gym.deep.layout import WIDTH

@kernel
def width():
    return WIDTH
"""
CALL = """
import stl_gym
stl_gym.__path__.append(".")
from stl_gym.deep.deeper.width_kernels import width
print(width(), len(width.stats.cache_hits))
"""


def test_the_cache_follows_all_that_a_kernel_imports(tmp_path, pytestconfig):
    (tmp_path / "deep/deeper").mkdir(parents=True)
    (tmp_path / "deep/deeper/width_kernels.py").write_text(KERNELS)
    (tmp_path / "deep/layout.py").write_text("from stl_gym.deep.sizes import WIDTH")

    def call(width):
        (tmp_path / "deep/sizes.py").write_text(f"WIDTH = {width}")
        script = f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r}){CALL}"
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    assert [call(3), call(3), call(4)] == [["3", "0"], ["3", "1"], ["4", "0"]]


ODD_KERNELS = """
from stl_gym.compiled.jit import at, kernel
from stl_gym.compiled.math_kernels import sines_and_cosines

@kernel
def sines(out, x):
    sines_and_cosines(at(out, 0), at(out, len(x)), at(x, 0), len(x))

@kernel
def positive(x):
    return max(at(x, 0)[0], 0.0)
"""
ODD_CALLS = """
import importlib, resource, signal, sys
from pathlib import Path
import numba, numpy as np, odd_kernels

x = np.logspace(0, 20, 500)
odd_kernels.sines(out := np.empty(1000), x)
np.testing.assert_allclose(out, [*np.sin(x), *np.cos(x)], rtol=2e-15)
assert numba.njit(call := lambda: 0) is call

def cache_hits():
    positive = importlib.reload(odd_kernels).positive
    assert positive(x) == 1
    return len(positive.stats.cache_hits)

def truncate(suffix):
    (file,) = Path("cache").rglob(f"*positive*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])

assert cache_hits() == 0
for suffix in ("nbi", "nbc"):
    truncate(suffix)
    assert [cache_hits(), cache_hits()] == [0, 1]
truncate("nbi")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # as on a full disk, files can be made but not filled
assert [cache_hits(), cache_hits()] == [0, 0]
"""


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_a_damaged_or_full_cache_with_the_jit_disabled_and_no_fused_multiply_add(tmp_path, pytestconfig):
    (tmp_path / "odd_kernels.py").write_text(ODD_KERNELS)
    settings = {"NUMBA_DISABLE_JIT": "1", "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    environment = os.environ | settings | {"PYTHONPATH": str(pytestconfig.rootpath)}
    command = [sys.executable, "-B", "-c", ODD_CALLS]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
