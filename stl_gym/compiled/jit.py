"""How this package compiles. All compiled code lives in files whose names end in ``kernels.py``."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numba
from numba.core import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any  # a raw pointer inside compiled code; see `at`

# Fused multiply-add is the only liberty taken, so infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


@cache
def _digest(module: str) -> str:
    """A hash of a module's source, and of every module of this package that it imports, however indirectly."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = set()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            imported |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            members = (f"{statement.module}.{alias.name}" for alias in statement.names)
            imported |= {member if member in sys.modules else str(statement.module) for member in members}
    own = sorted(name for name in imported if name.startswith("stl_gym."))
    return hashlib.sha256(source + "".join(map(_digest, own)).encode()).hexdigest()[:10]


class _OptionalCache(FunctionCache):
    """A cache whose faults, such as a truncated file or a full disk, cost only a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._emptied_on_failure():
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with self._emptied_on_failure():
            super().save_overload(sig, data)

    @contextmanager
    def _emptied_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Kernels use raw pointers and cannot run as Python, so ``NUMBA_DISABLE_JIT`` holds for other code only."""
    with global_compiler_lock:
        config: Any = numba.config
        before, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = before


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    with _jit_enabled():
        compiled = numba.njit(_nrt=False, **options, **_OPTIONS)(function)
    compiled.compile = _jit_enabled()(compiled.compile)  # Numba's own `min`, `max` and others are compiled on first use
    return compiled


def kernel(function: Function) -> Function:
    """A loop that Python calls. It is cached on disk, releases the GIL and cannot allocate."""
    # Numba notices edits to a kernel's own file only; the name brings in the functions and constants that it imports.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled = _jit(function, nogil=True)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled._cache = _OptionalCache(function)
    return compiled


def routine(function: Function) -> Function:
    """A loop that only compiled code calls."""
    return _jit(function, no_cpython_wrapper=True)


def inline(function: Function) -> Function:
    """A small function that is merged into its callers, so that their loops vectorise."""
    return _jit(function, no_cpython_wrapper=True, forceinline=True)


@intrinsic
def at(_: Any, memory: Any, offset: Any) -> Any:
    """A pointer ``offset`` elements into a contiguous array, or past another pointer.

    Unlike a slice it costs nothing to make, and its indices never wrap around, which would stop SIMD.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(memory, types.Array):
            start = context.make_array(memory)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return numba.types.CPointer(memory.dtype)(memory, types.intp), generate
