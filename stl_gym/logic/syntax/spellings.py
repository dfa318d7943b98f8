"""How operators and names are written, for both parsing and printing."""

import re

# Precedence levels, loosest first.
IFF, IMPLIES, OR, AND, UNTIL, PREFIX, SUM, PRODUCT, SIGN, ATOM = range(10)

# By the name of the operator's class in `formula`: its precedence, the printed spelling, then the other spellings.
SYNTAX: dict[str, tuple[int, *tuple[str, ...]]] = {
    "Not": (PREFIX, "!", "not", "¬", "~"),
    "Next": (PREFIX, "X", "next", "○"),
    "Eventually": (PREFIX, "F", "eventually", "◇", "◊"),
    "Always": (PREFIX, "G", "always", "□"),
    "Until": (UNTIL, "U", "until"),
    "ExclusiveUntil": (UNTIL, "Ux"),
    "WeakUntil": (UNTIL, "W"),
    "Release": (UNTIL, "R"),
    "StrongRelease": (UNTIL, "M"),
    "And": (AND, "&", "&&", "and", "∧"),
    "Or": (OR, "|", "||", "or", "∨"),
    "Implies": (IMPLIES, "->", "implies", "→"),
    "Iff": (IFF, "<->", "↔"),
}
BARE_NAME = r"[^\W\d]\w*"
_RESERVED_WORDS = {"true", "false", *(word for _, *words in SYNTAX.values() for word in words)}


def quote(name: str) -> str:
    """A name as it must be written in a formula: in backticks, unless it is an identifier and no reserved word."""
    is_bare = re.fullmatch(BARE_NAME, name) and name not in _RESERVED_WORDS
    return name if is_bare else "`" + name.replace("`", "``") + "`"
