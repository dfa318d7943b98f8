"""Exports that import their module on first use, so that a light import stays light."""

import sys
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module ``__getattr__`` for the names in ``homes`` (name to submodule) and for the submodules.

    The package's ``dir`` comes to list all of its ``__all__``, for tab completion.
    """
    namespace = vars(sys.modules[package])
    namespace["__dir__"] = lambda: sorted({*namespace, *homes, *namespace.get("__all__", ())})

    def __getattr__(name: str) -> Any:
        if name in homes:
            value = getattr(import_module(f"{package}.{homes[name]}"), name)
            namespace[name] = value
            return value
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return __getattr__


def find_beside(package: str, subpackages: Iterable[str]) -> None:
    """Import these from beside the package if they are not in it, as in a clone without symbolic links."""
    folder = Path(sys.modules[package].__path__[0])
    missing = {f"{package}.{name}" for name in subpackages if not (folder / name / "__init__.py").exists()}

    class Finder:
        def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            return PathFinder.find_spec(name, [str(folder.parent)]) if name in missing else None

    if missing:
        sys.meta_path.insert(0, Finder())  # ahead of an editable install's, which may point at another clone
