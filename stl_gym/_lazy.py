"""Exports that import their module on first use, so that a light import stays light."""

import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import lazy_loader


def lazy_exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's ``__getattr__``, ``__dir__`` and ``__all__``, from the ``.pyi`` stub beside its ``file``.

    Its public submodules are attributes too, without being exports.
    """
    get_export, list_names, exports = lazy_loader.attach_stub(package, file)
    submodules = [each.name for each in iter_modules(sys.modules[package].__path__) if each.name[0] != "_"]
    get_submodule = lazy_loader.attach(package, submodules)[0]
    return lambda name: (get_export if name in exports else get_submodule)(name), list_names, exports


def find_beside(package: str, subpackages: Iterable[str]) -> None:
    """Import these from beside the package if they are not in it, as in a clone without symbolic links."""
    folder = Path(sys.modules[package].__path__[0])
    missing = {f"{package}.{name}" for name in subpackages if not (folder / name / "__init__.py").exists()}

    class Finder:
        def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            return PathFinder.find_spec(name, [str(folder.parent)]) if name in missing else None

    if missing:
        sys.meta_path.insert(0, Finder())  # ahead of an editable install's, which may point at another clone
