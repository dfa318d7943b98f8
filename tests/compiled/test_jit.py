import subprocess
import sys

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
