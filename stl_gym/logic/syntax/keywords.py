"""Words such as ``once`` and ``S``, which are operators only where a name could not stand."""

from collections.abc import Iterator, Sequence

from lark import Token
from lark.lark import PostLex

from stl_gym.logic.syntax.spellings import IFF, PREFIX, SYNTAX, UNTIL

_TERMINALS = {PREFIX: "PREFIX", UNTIL: "UNTIL", IFF: "IFF"}
_TERMINAL_OF = {word: _TERMINALS[level] for level, *words in SYNTAX.values() if level in _TERMINALS for word in words}
_TERMINAL_OF |= {"xor": "IFF", "s_prev": "PREFIX"}  # the parser writes these with other operators
_CAPITALS = {"AND": "AND", "OR": "OR", "IMPLIES": "IMPLIES", "NOT": "PREFIX"}
_TERMINAL_OF |= _CAPITALS
_ENDS_OPERAND = {"NAME", "QUOTED", "NUMBER", "TRUTH", "TEXT", "RPAR"}
# Not a sign, since `H - 1` is arithmetic.
_FOLLOWS_OPERATOR = {"NAME", "QUOTED", "NUMBER", "TRUTH", "TEXT", "LPAR", "PREFIX", "OPEN"}


class Keywords(PostLex):
    """Turns names into operators by their neighbours, and drops other tools' ``[t]`` and the ``_`` of ``alw_[0,1]``."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens, before = _without_time_index(list(stream)), ""
        for position, token in enumerate(tokens):
            if token.type == "NAME":
                ahead = tokens[position + 1 : position + 3]
                word = token.removesuffix("_") if ahead and ahead[0].type == "OPEN" else str(token)
                if not word and before in ("PREFIX", "UNTIL"):
                    continue
                if terminal := _terminal(word, before, ahead):
                    token = token.update(terminal, word.lower() if word in _CAPITALS else word)
            before = token.type
            yield token


def _terminal(word: str, before: str, ahead: Sequence[Token]) -> str | None:
    """The kind of operator that a word is in this place, if any."""
    terminal, following = _TERMINAL_OF.get(word), [token.type in _FOLLOWS_OPERATOR for token in ahead]
    if terminal != "PREFIX":
        return terminal if before in _ENDS_OPERAND else None
    if before in _ENDS_OPERAND or following[:1] != [True]:
        return None
    if _TERMINAL_OF.get(ahead[0], "PREFIX") != "PREFIX" and following == [True, True]:
        return None  # as in `H since p`
    return "PREV" if word == "prev" and ahead[0].type == "LPAR" else terminal


def _without_time_index(tokens: Sequence[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        kept.append(token)
        if token == "]" and kept[-3:] == ["[", "t", "]"] and len(kept) > 3 and kept[-4].type in ("NAME", "QUOTED"):
            del kept[-3:]
    return kept
