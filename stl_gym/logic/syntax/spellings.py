"""How operators and names are written, for both parsing and printing."""

import re

# Precedence levels, loosest first.
IFF, IMPLIES, OR, AND, UNTIL, PREFIX, SUM, PRODUCT, SIGN, POWER, ATOM = range(11)

# By the name of the operator's class in `formula`: its precedence, the printed spelling, then the other spellings.
SYNTAX: dict[str, tuple[int, *tuple[str, ...]]] = {
    "Not": (PREFIX, "!", "not", "¬", "~"),
    "Next": (PREFIX, "X", "next", "○", "s_next"),
    "Eventually": (PREFIX, "F", "eventually", "◇", "◊", "<>", "ev", "finally"),
    "Always": (PREFIX, "G", "always", "□", "[]", "alw", "globally"),
    "Once": (PREFIX, "once", "O"),
    "Historically": (PREFIX, "historically", "H", "hist"),
    "Previously": (PREFIX, "prev"),
    "Rise": (PREFIX, "rise"),
    "Fall": (PREFIX, "fall"),
    "Until": (UNTIL, "U"),
    "ExclusiveUntil": (UNTIL, "Ux", "until"),
    "WeakUntil": (UNTIL, "W", "unless"),
    "Release": (UNTIL, "R", "release"),
    "StrongRelease": (UNTIL, "M"),
    "Since": (UNTIL, "since", "S"),
    "And": (AND, "&", "&&", "and", "∧", "/\\"),
    "Or": (OR, "|", "||", "or", "∨", "\\/"),
    "Implies": (IMPLIES, "->", "implies", "→", "=>"),
    "Iff": (IFF, "<->", "↔", "<=>", "iff"),
}
BARE_NAME = r"[^\W\d]\w*"
# These stay names wherever a name could stand; see `keywords`.
SOFT_KEYWORDS = {"once", "O", "historically", "H", "hist", "since", "S", "prev", "rise", "fall", "xor", "iff"}
SOFT_KEYWORDS |= {"s_next", "s_prev", "ev", "finally", "alw", "globally", "unless", "release"}
TRUTHS = {spell(str(value)): value for value in (True, False) for spell in (str.lower, str.upper, str.title)}
_RESERVED_WORDS = {*TRUTHS, *(word for _, *words in SYNTAX.values() for word in words)} - SOFT_KEYWORDS


def quote(name: str) -> str:
    """A name as it must be written in a formula: in backticks, unless it is an identifier and no reserved word."""
    is_bare = re.fullmatch(BARE_NAME, name) and name not in _RESERVED_WORDS
    return name if is_bare else "`" + name.replace("`", "``") + "`"
