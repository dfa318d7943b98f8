import ast
import graphlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import stl_gym

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("compiled", "optim", "logic", "traces", "world", "planning", "tasks", "embeddings", "rendering", "envs"),
    *("agents", "language", "workflows", "cli"),
]
BESIDE = ["agents", "embeddings"]


@pytest.mark.parametrize("package", [stl_gym, stl_gym.agents, stl_gym.agents.sb3, stl_gym.embeddings])
def test_every_export_is_listed_and_exists(package):
    assert set(package.__all__) <= set(dir(package)) and all(hasattr(package, name) for name in package.__all__)


def test_submodules_are_attributes_without_an_import():
    subprocess.run(
        [sys.executable, "-c", "import stl_gym as s; s.logic, s.errors, s.agents.bptt"], cwd=ROOT, check=True
    )


def imported_names(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):  # a module that is imported by name
            yield node.value


def test_each_layer_imports_only_from_those_before_it():
    package = ROOT / "stl_gym"
    assert {folder.name for folder in package.glob("[a-z]*/")} | set(BESIDE) == set(LAYERS)
    folders = [(ROOT if layer in BESIDE else package) / layer for layer in LAYERS]
    helpers = [source for source in package.glob("*.py") if not source.name.startswith("__")]
    for position, sources in enumerate([helpers, *(folder.rglob("*.py") for folder in folders)]):
        later = tuple(f"stl_gym.{layer}." for layer in LAYERS[position:])
        for source in sources:
            assert not [name for name in imported_names(source) if f"{name}.".startswith(later)], source


def runtime_imports(node):
    """The dotted names that are imported anywhere in a tree, functions included, but not for type checkers alone."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" if hasattr(node, "module") else alias.name for alias in node.names)
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from runtime_imports(child)


def test_no_modules_import_each_other():
    sources = {}
    for folder in ("stl_gym", *BESIDE):
        for source in (ROOT / folder).rglob("*.py"):
            parts = source.relative_to(ROOT / folder).with_suffix("").parts
            name = ".".join(["stl_gym", *[folder] * (folder in BESIDE), *parts]).removesuffix(".__init__")
            sources[name] = source
    imports = {}
    for module, source in sources.items():
        names = runtime_imports(ast.parse(source.read_text("utf-8")))
        imports[module] = {name if name in sources else name.rpartition(".")[0] for name in names} - {module}
    assert "stl_gym.logic.backends.torch_backend" in imports["stl_gym.logic.engine"]  # from inside a function
    graphlib.TopologicalSorter(imports).prepare()  # its error lists the cycle


def test_formulas_print_without_the_parser_and_score_without_torch():
    code = """
import sys
from stl_gym.logic.formula import Always, Region
assert str(Always(~Region("F"), (0, 3))) == "G[0,3] !`F`" and "lark" not in sys.modules
from stl_gym.logic.engine import Engine
assert Engine(["F x > 1"], ["x"]).robustness([[0], [3]], 0) == 2 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.fixture
def clone(tmp_path):
    """As Git for Windows makes it: each symbolic link is a text file."""
    skipped = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs", "stored")
    clone = shutil.copytree(ROOT, tmp_path / "clone", symlinks=True, ignore=skipped)
    for name in BESIDE:
        (clone / "stl_gym" / name).unlink()
        (clone / "stl_gym" / name).write_text(f"../{name}")
    return clone


def test_a_clone_without_links_imports_its_own_folders(clone):
    code = "import stl_gym.envs.single, stl_gym.agents.base as a, stl_gym.embeddings.encoding as e\n"
    code += "print(a.__file__, e.__file__, sep='\\n')"
    printed = subprocess.run([sys.executable, "-c", code], cwd=clone, check=True, capture_output=True, text=True).stdout
    assert [Path(line).parent for line in printed.splitlines()] == [clone / name for name in BESIDE]


def test_a_wheel_holds_every_source_and_shipped_file(clone):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", clone], check=True, capture_output=True)
    packed = zipfile.ZipFile(next(clone.glob("dist/*.whl"))).namelist()
    for name in BESIDE:
        (clone / "stl_gym" / name).unlink()
        (clone / name).rename(clone / "stl_gym" / name)
    expected = {file.relative_to(clone).as_posix() for file in (clone / "stl_gym").rglob("*") if file.is_file()}
    assert {name for name in packed if ".dist-info/" not in name} == expected


@pytest.mark.parametrize(
    ("python", "platform", "lifted"),
    [
        ("3.11", "linux", set()),
        ("3.15", "linux", {"numpy", "scipy", "torch"}),
        ("3.12", "darwin", {"onnxruntime", "torch"}),
    ],
)
def test_a_pin_is_lifted_only_where_it_has_no_wheel(python, platform, lifted):
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#"]
    machine = {"python_version": python, "sys_platform": platform}
    assert {pin.name for pin in pins if pin.marker and not pin.marker.evaluate(machine)} == lifted
