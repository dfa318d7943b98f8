"""How operators are spelled, for both the parser and the printer. The first spelling is the printed one."""

from stl_gym.logic import formula as f

SPELLINGS: dict[type[f.Formula], tuple[str, ...]] = {
    f.Not: ("!", "not", "¬", "~"),
    f.Next: ("X", "next", "○"),
    f.Eventually: ("F", "eventually", "◇", "◊"),
    f.Always: ("G", "always", "□"),
    f.Until: ("U", "until"),
    f.ExclusiveUntil: ("Ux",),
    f.WeakUntil: ("W",),
    f.Release: ("R",),
    f.StrongRelease: ("M",),
    f.And: ("&", "&&", "and", "∧"),
    f.Or: ("|", "||", "or", "∨"),
    f.Implies: ("->", "implies", "→"),
    f.Iff: ("<->", "↔"),
}
PREFIXES = (f.Not, f.Next, f.Eventually, f.Always)
UNTILS = (f.Until, f.ExclusiveUntil, f.WeakUntil, f.Release, f.StrongRelease)

OPERATOR_OF = {spelling: kind for kind, spellings in SPELLINGS.items() for spelling in spellings}
RESERVED_WORDS = {*OPERATOR_OF, "true", "false"}
BARE_NAME = r"[^\W\d]\w*"
