import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import stl_gym

ROOT = Path(__file__).parents[1]
LAYERS = ["compiled", "logic", "world", "planning", "embeddings", "envs", "agents", "language", "workflows", "cli"]


def test_every_export_exists():
    assert all(hasattr(stl_gym, name) for name in stl_gym.__all__)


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
    assert {folder.name for folder in package.glob("[a-z]*/")} == set(LAYERS)
    helpers = [source for source in package.glob("*.py") if not source.name.startswith("__")]
    for position, sources in enumerate([helpers, *((package / layer).resolve().rglob("*.py") for layer in LAYERS)]):
        later = tuple(f"stl_gym.{layer}." for layer in LAYERS[position:])
        for source in sources:
            assert not [name for name in imported_names(source) if f"{name}.".startswith(later)], source


def test_a_wheel_holds_every_source_and_shipped_file(tmp_path):
    skipped = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs")
    clone = shutil.copytree(ROOT, tmp_path / "clone", symlinks=True, ignore=skipped)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", clone], check=True, capture_output=True)
    packed = zipfile.ZipFile(next(clone.glob("dist/*.whl"))).namelist()
    package = shutil.copytree(clone / "stl_gym", tmp_path / "links_followed" / "stl_gym")
    expected = {file.relative_to(package.parent).as_posix() for file in package.rglob("*") if file.is_file()}
    assert {name for name in packed if ".dist-info/" not in name} == expected
