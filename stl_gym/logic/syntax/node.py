"""Immutable, interned tree nodes: equal trees are one object, so sharing and comparing are free."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import FrozenInstanceError, dataclass
from typing import Any, Self, TypeVar, dataclass_transform
from weakref import WeakValueDictionary

from stl_gym.errors import StlGymError
from stl_gym.limits import MAX_NESTING
from stl_gym.logic.syntax.spellings import ATOM

NodeType = TypeVar("NodeType", bound=type)

_interned: WeakValueDictionary[tuple[Any, ...], "Node"] = WeakValueDictionary()
_interning = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=_interning.acquire, after_in_parent=_interning.release, after_in_child=_interning.release
    )


class _Interning(type):
    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        made = super().__call__(*arguments, **keywords)
        depth = made._nesting()
        if depth > MAX_NESTING:
            raise StlGymError(f"The formula is nested more than {MAX_NESTING} levels deep, which is the limit.")
        object.__setattr__(made, "depth", depth)
        with _interning:
            return _interned.setdefault((cls, *made._values()), made)


class Node(metaclass=_Interning):
    """The base of formulas and of arithmetic expressions."""

    depth: int
    __match_args__: tuple[str, ...] = ()

    @property
    def children(self) -> tuple["Node", ...]:
        """The operands, in order."""
        return ()

    def walk(self) -> Iterator["Node"]:
        """Each distinct node of the tree once, children first."""
        return walk([self])

    def _nesting(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    def _values(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    def __setattr__(self, name: str, value: Any) -> None:
        # A frozen dataclass guards only its fields once it is subclassed.
        raise FrozenInstanceError(f"cannot assign to {name!r}")

    def __str__(self) -> str:
        if "_text" not in self.__dict__:
            self.__dict__["_text"] = self._spell()
        return self.__dict__["_text"]

    def _spell(self) -> str:
        """Text that parses back to this node."""
        raise TypeError(f"Cannot print a {type(self).__name__}.")

    def _precedence(self) -> int:
        return ATOM

    def _as_operand(self, least_precedence: int) -> str:
        return str(self) if self._precedence() >= least_precedence else f"({self})"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._values()

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def require_name(name: object) -> None:
    """Raise unless ``name`` is text that is not empty."""
    if not (isinstance(name, str) and name):
        raise StlGymError(f"A name must be text that is not empty, not {name!r}.")


@dataclass_transform(frozen_default=True, eq_default=False)
def node(cls: NodeType) -> NodeType:
    """Declare a kind of node by its fields."""
    dataclass(frozen=True, eq=False, repr=False)(cls)
    return cls


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Each distinct node under the roots once, children first."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        current, expanded = stack.pop()
        if expanded:
            yield current
        elif current not in seen:
            seen.add(current)
            stack.append((current, True))
            stack.extend((child, False) for child in reversed(current.children))
