"""Formulas as text that parses back to the same tree."""

import re
from weakref import WeakKeyDictionary

from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Number, Operation, Signal
from stl_gym.logic.syntax.node import Node
from stl_gym.logic.syntax.spellings import BARE_NAME, PREFIXES, RESERVED_WORDS, SPELLINGS, UNTILS

_IFF, _IMPLIES, _OR, _AND, _UNTIL, _PREFIX, _SUM, _PRODUCT, _SIGN, _ATOM = range(10)
_BINDING: dict[type[Node], int] = {
    f.Iff: _IFF,
    f.Implies: _IMPLIES,
    f.Or: _OR,
    f.And: _AND,
    **dict.fromkeys(UNTILS, _UNTIL),
    **dict.fromkeys(PREFIXES, _PREFIX),
    # A comparison binds tighter than this, but `G (x > 0)` reads better than `G x > 0`.
    f.Comparison: _UNTIL,
}
_ARITHMETIC_BINDING = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "neg": _SIGN}

_texts: WeakKeyDictionary[Node, str] = WeakKeyDictionary()


def to_text(node: Node) -> str:
    if node not in _texts:
        _texts[node] = _spell(node)
    return _texts[node]


def quote(name: str) -> str:
    """A name as it must be written in a formula."""
    if re.fullmatch(BARE_NAME, name) and name not in RESERVED_WORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def _operand(node: Node, least_binding: int) -> str:
    is_arithmetic = isinstance(node, Operation)
    binding = _ARITHMETIC_BINDING.get(node.name) if is_arithmetic else _BINDING.get(type(node))  # type: ignore[attr-defined]
    return to_text(node) if binding is None or binding >= least_binding else f"({to_text(node)})"


def operator_text(formula: f.Formula) -> str:
    interval = getattr(formula, "interval", None)
    return SPELLINGS[type(formula)][0] + ("" if interval is None else f"[{interval[0]},{interval[1]}]")


def _spell(node: Node) -> str:
    match node:
        case Number(value):
            return repr(value).removesuffix(".0")
        case Signal(name) | f.Region(name):
            return quote(name)
        case Operation("neg", (operand,)):
            return "-" + _operand(operand, _SIGN)
        case Operation(name) if name in _ARITHMETIC_BINDING:
            binding, links = _ARITHMETIC_BINDING[name], node.chain()
            rest = [f" {link.name} {_operand(link.operands[1], binding + 1)}" for link in links]
            return _operand(links[0].operands[0], binding) + "".join(rest)
        case Operation(name, operands):
            return f"{name}({', '.join(map(to_text, operands))})"
        case f.Truth(value):
            return "true" if value else "false"
        case f.Comparison(left, relation, right):
            return f"{to_text(left)} {relation} {to_text(right)}"
        case f.Not(operand):
            return "!" + _operand(operand, _PREFIX)
        case f.Unary(operand):
            return f"{operator_text(node)} {_operand(operand, _PREFIX)}"
        case f.Junction(operands):
            # Brackets around an until are not needed here either, but few readers know that.
            parts = [to_text(part) if type(part) is f.Comparison else _operand(part, _PREFIX) for part in operands]
            return f" {operator_text(node)} ".join(parts)
        case f.Binary(left, right):
            binding = _BINDING[type(node)]
            return f"{_operand(left, binding + 1)} {operator_text(node)} {_operand(right, binding + 1)}"
    raise TypeError(f"Cannot print a {type(node).__name__}.")
