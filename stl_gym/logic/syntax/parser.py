"""Text to formulas, with errors that point at the place."""

import math
import re
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from string import ascii_lowercase
from typing import Any, NamedTuple, TypeVar

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from stl_gym.errors import StlGymError, require_known
from stl_gym.limits import MAX_FORMULA_CHARACTERS
from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import FUNCTIONS, Expression, Number, Signal, apply
from stl_gym.logic.syntax.intervals import SECONDS
from stl_gym.logic.syntax.keywords import Keywords
from stl_gym.logic.syntax.spellings import (
    AND,
    BARE_NAME,
    IFF,
    IMPLIES,
    OR,
    PREFIX,
    SOFT_KEYWORDS,
    SYNTAX,
    TRUTHS,
    UNTIL,
)

Made = TypeVar("Made")

_NUMBER = r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"
_MEMBER = rf"\.{BARE_NAME}"  # as in ego.speed


def _pattern(level: int) -> str:
    words = (word for row in SYNTAX.values() if row[0] == level for word in row[1:] if word not in SOFT_KEYWORDS)
    spellings = sorted(words, key=len, reverse=True)
    return "|".join(rf"{word}\b(?!{_MEMBER})" if word.isalpha() else _escaped(word) for word in spellings)


def _escaped(symbols: str) -> str:
    return re.escape(symbols).replace("/", r"\/")


# Formulas and arithmetic share one order of precedence, since `(p)` may turn out to be either.
_GRAMMAR = rf"""
?start: iff
?iff: implies | iff IFF implies -> connect
?implies: any | any IMPLIES implies -> connect
?any: all (OR all)*
?all: until (AND until)*
?until: prefixed | prefixed UNTIL [interval] until
?prefixed: comparison | PREFIX [interval] prefixed
?comparison: sum ((RELATION | EQUALITY) sum)*
?sum: product | sum SIGN product -> arithmetic
?product: signed | product FACTOR signed -> arithmetic
?signed: power | SIGN signed
?power: atom | atom POWER signed -> arithmetic
?atom: NUMBER -> number
     | TRUTH -> truth
     | (NAME | QUOTED) -> name
     | NAME "(" sum ("," sum)* ")" -> call
     | TEXT -> text
     | PREV "(" iff ")" -> previous
     | "(" iff ")"
interval: OPEN bound ("," | ":") bound "]"
bound: signed | TIMED

IFF.3: /{_pattern(IFF)}/
IMPLIES.2: /{_pattern(IMPLIES)}/
OR.2: /{_pattern(OR)}/
AND.2: /{_pattern(AND)}/
UNTIL.2: /{_pattern(UNTIL)}/
PREFIX.2: /{_pattern(PREFIX)}/
TRUTH.2: /(true|false)\b/
RELATION: /[<>]=?|[≤≥]/
EQUALITY.3: /==|!==?|~=|≠/
POWER.1: /\^|\*\*/
SIGN: /[-+−]/
FACTOR: /[*\/]/
OPEN: "["
NUMBER: /{_NUMBER}/
TIMED.1: /{_NUMBER}\s*({"|".join(SECONDS)}|steps?)\b(?=\s*[,:\]])/
NAME: /{BARE_NAME}({_MEMBER})*/
QUOTED: /`([^`]|``)+`/
TEXT: /"([^"]|"")*"|'([^']|'')*'/
%declare PREV
%ignore /\s+/
"""
_ASCII = {"≤": "<=", "≥": ">=", "−": "-", "!==": "!=", "~=": "!=", "≠": "!=", "^": "pow", "**": "pow"}
_TEXT_USE = 'Text can only be compared with a name, as in mode == "AUTO". A name is quoted with backticks.'


class ParseError(StlGymError):
    """A mistake in a formula's text, at the character with index ``position``."""

    def __init__(self, reason: str, text: str = "", position: int = 0) -> None:
        super().__init__(reason, text, position)
        self.reason, self.text, self.position = reason, text, position

    def __str__(self) -> str:
        start, stop = max(self.position - 50, 0), self.position + 25
        before = ("..." if start else "") + self.text[start : self.position]
        after = self.text[self.position : stop] + ("..." if stop < len(self.text) else "")
        line = re.sub(r"\s", " ", before + after)
        return f"{self.reason}\n  {line}\n  {' ' * len(before)}^ column {self.position + 1}"


class _Piece(NamedTuple):
    value: Any
    position: int
    condition: f.Formula | None = None  # what it means where a condition is needed, if that is not the usual

    def formula(self) -> f.Formula:
        if self.condition is not None:
            return self.condition
        if isinstance(self.value, str):
            raise ParseError(_TEXT_USE, "", self.position)
        if isinstance(self.value, Signal):
            return f.Region(self.value.name)
        if isinstance(self.value, Expression):
            raise ParseError("This is a number, not a condition. Compare it, as in x > 0.", "", self.position)
        return self.value

    def expression(self) -> Expression:
        if isinstance(self.value, str):
            raise ParseError(_TEXT_USE, "", self.position)
        if not isinstance(self.value, Expression):
            raise ParseError("This is a condition, but a number is needed here.", "", self.position)
        return self.value

    def whole_number(self, role: str) -> int:
        if not (isinstance(self.value, Number) and self.value.value >= 0 and self.value.value.is_integer()):
            raise ParseError(f"{role} must be a whole number, 0 or more.", "", self.position)
        return int(self.value.value)


def _made_at(position: int | None, make: Callable[..., Made], *arguments: Any) -> Made:
    try:
        return make(*arguments)
    except ParseError:
        raise
    except StlGymError as error:
        raise ParseError(str(error), "", position or 0) from None


def _piece(first: Token | _Piece, make: Callable[..., Any], *arguments: Any) -> _Piece:
    position = first.position if isinstance(first, _Piece) else first.start_pos or 0
    return _Piece(_made_at(position, make, *arguments), position)


def _name(token: Token) -> str:
    return token[1:-1].replace("``", "`") if token.type == "QUOTED" else str(token)


def _temporal(token: Token, interval: _Piece | None, *operands: _Piece) -> f.Formula:
    kind, formulas = f.OPERATOR_OF[token], [operand.formula() for operand in operands]
    if interval is None:
        return _made_at(token.start_pos, kind, *formulas)
    if not issubclass(kind, f.TimedUnary | f.TimedBinary):
        raise ParseError(f"{token} takes no interval.", "", interval.position)
    return _made_at(interval.position, kind, *formulas, interval.value)


def _compared(left: _Piece, relation: str, right: _Piece) -> f.Formula:
    for one, other in ((left, right), (right, left)) if relation in ("==", "!=") else ():
        truth = other.value if other.condition is None else other.condition
        if isinstance(truth, f.Truth):
            return one.formula() if truth.value == (relation == "==") else ~one.formula()
        if isinstance(one.value, Signal) and isinstance(other.value, str):
            equal = f.TextComparison(one.value.name, other.value)  # type: ignore[call-arg, arg-type]
            return equal if relation == "==" else ~equal
    return f.Comparison(left.expression(), relation, right.expression())


@v_args(inline=True)
class _Builder(Transformer[Token, _Piece]):
    def connect(self, left: _Piece, token: Token, right: _Piece) -> _Piece:
        if token == "xor":
            return _piece(left, lambda: ~f.Iff(left.formula(), right.formula()))
        return _piece(left, f.OPERATOR_OF[token], left.formula(), right.formula())

    def any(self, *parts: Any) -> _Piece:
        return _piece(parts[0], f.OPERATOR_OF[parts[1]], tuple(part.formula() for part in parts[::2]))

    all = any

    def until(self, left: _Piece, token: Token, interval: _Piece | None, right: _Piece) -> _Piece:
        return _Piece(_temporal(token, interval, left, right), left.position)

    def prefixed(self, token: Token, interval: _Piece | None, operand: _Piece) -> _Piece:
        if token == "s_prev":
            if interval:
                raise ParseError("s_prev takes no interval.", "", interval.position)
            return _piece(token, f.Once, operand.formula(), (1, 1))
        return _Piece(_temporal(token, interval, operand), token.start_pos or 0)

    def interval(self, bracket: Token, *ends: _Piece) -> _Piece:
        numbers, units = zip(*(end.value for end in ends), strict=True)
        bounds = []
        for end, number, unit, other in zip(ends, numbers, units, reversed(units), strict=True):
            unit = unit or (other if 0 < number < math.inf else None)  # [100,500ms] starts at 100 ms
            bounds.append(_made_at(end.position, f.Bound, number, unit) if unit else number)
        return _piece(bracket, tuple, bounds)

    def bound(self, end: _Piece | Token) -> _Piece:
        if isinstance(end, Token):
            digits = end.rstrip(ascii_lowercase)
            unit = end.removeprefix(digits)
            return _piece(end, tuple, [float(digits.strip()), "steps" if unit == "step" else unit])
        if end.value is not Signal("inf") and not (isinstance(end.value, Number) and end.value.value >= 0):
            raise ParseError("An interval's bound must be a number, 0 or more, or inf.", "", end.position)
        return _Piece((getattr(end.value, "value", math.inf), None), end.position)

    def comparison(self, *parts: Any) -> _Piece:
        links = [
            _piece(left, _compared, left, _ASCII.get(token, str(token)), right)
            for left, token, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False)
        ]
        return links[0] if len(links) == 1 else _piece(links[0], f.And, tuple(link.value for link in links))

    def arithmetic(self, left: _Piece, token: Token, right: _Piece) -> _Piece:
        return _piece(left, apply, _ASCII.get(token, str(token)), left.expression(), right.expression())

    def signed(self, token: Token, operand: _Piece) -> _Piece:
        value = operand.expression()
        return _piece(token, lambda: value if token == "+" else -value)

    def number(self, token: Token) -> _Piece:
        return _piece(token, Number, float(token))

    def truth(self, token: Token) -> _Piece:
        return _piece(token, f.Truth, token == "true")

    def name(self, token: Token) -> _Piece:
        return _Piece(Signal(_name(token)), token.start_pos or 0, f.Truth(TRUTHS[token]) if token in TRUTHS else None)

    def text(self, token: Token) -> _Piece:
        return _piece(token, token[1:-1].replace, token[0] * 2, token[0])

    def previous(self, token: Token, operand: _Piece) -> _Piece:
        """``prev(p)`` may turn out to be a number or a condition."""
        if not isinstance(operand.value, Expression):
            return _piece(token, f.Previously, operand.formula())
        number = _piece(token, apply, "prev", operand.value)
        if isinstance(operand.value, Signal) or operand.condition is not None:
            return number._replace(condition=_made_at(token.start_pos, f.Previously, operand.formula()))
        return number

    def call(self, token: Token, *arguments: _Piece) -> _Piece:
        _made_at(token.start_pos, require_known, "function", str(token), [*FUNCTIONS, "Reg"])
        if token == "Reg":
            numbers = [str(argument.whole_number("A region's index")) for argument in arguments]
            return _piece(token, f.Region, "r" + "_".join(numbers))
        return _piece(token, apply, str(token), *(argument.expression() for argument in arguments))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", postlex=Keywords(), transformer=_Builder())


def _expectation(accepted: Collection[str]) -> str:
    if "NAME" in accepted:
        return "a name, a number or '('"
    for terminal, wanted in (("COLON", "','"), ("RSQB", "']'"), ("RPAR", "an operator or ')'")):
        if terminal in accepted:
            return wanted
    return "an operator or the end of the formula"


def require_text(text: object) -> None:
    """Raise unless this could be a formula's text."""
    if not isinstance(text, str):
        raise StlGymError(f"A formula must be text, not {type(text).__name__}.")
    if not text.strip():
        raise StlGymError("The formula is empty.")
    if len(text) > MAX_FORMULA_CHARACTERS:
        raise StlGymError(f"The formula has {len(text):,} characters; the limit is {MAX_FORMULA_CHARACTERS:,}.")


def _read(text: str, finish: Callable[[_Piece], Made]) -> Made:
    require_text(text)
    try:
        return finish(_parser().parse(text.rstrip().removesuffix(";")))  # type: ignore[arg-type]
    except ParseError as error:
        raise ParseError(error.reason, text, error.position) from None
    except UnexpectedCharacters as error:
        hint = " Compare with ==, <, <=, > or >=, and imply with ->." if error.char == "=" else ""
        raise ParseError(f"Unexpected character {error.char!r}.{hint}", text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        at_end = error.token.type == "$END"
        found = "The formula ends too early" if at_end else f"Unexpected {error.token[:40]!r}"
        position = len(text.rstrip()) if at_end else error.token.start_pos or 0
        raise ParseError(f"{found}: expected {_expectation(error.accepts)}.", text, position) from None


def parse(text: str | f.Formula) -> f.Formula:
    """The formula that a text states, such as ``F[0,10] r1_3 & G (x <= 15)``. A formula passes through."""
    if isinstance(text, f.Formula):
        return text
    return _recent(text) if isinstance(text, str) else _read(text, _Piece.formula)


@lru_cache(maxsize=4096)  # a suite and its embedding, or one reset after another, give the same texts
def _recent(text: str) -> f.Formula:
    return _read(text, _Piece.formula)


def parse_expression(text: str) -> Expression:
    """The arithmetic that a text states, such as ``x + v * sin(theta)``."""
    return _read(text, _Piece.expression)


def error_at_name(formula: f.Formula, name: str, reason: str) -> ParseError:
    """An error that points at the first use of a name in the printed formula."""
    text = str(formula)
    uses = (token for token in _parser().lex(text) if token.type in ("NAME", "QUOTED") and _name(token) == name)
    return ParseError(reason, text, next((token.start_pos or 0 for token in uses), 0))
