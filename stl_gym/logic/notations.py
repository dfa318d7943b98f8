"""Standard LTL in infix, prefix and postfix notation. Its ``U`` is this logic's ``Ux``."""

import re

from stl_gym.errors import StlGymError, require_known
from stl_gym.limits import MAX_FORMULA_CHARACTERS
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import rewrite
from stl_gym.logic.syntax.node import Node
from stl_gym.logic.syntax.parser import ParseError, parse, require_text
from stl_gym.logic.syntax.spellings import SOFT_KEYWORDS

NOTATIONS = ("infix", "prefix", "postfix")

_LETTERS: dict[type[f.Formula], str] = {f.Implies: "i", f.Iff: "e"}  # as Spot and Lang2LTL write them
_OPERATORS = {word: kind for word, kind in f.OPERATOR_OF.items() if word not in SOFT_KEYWORDS}
_OPERATORS |= {letter: kind for kind, letter in _LETTERS.items()} | {"U": f.ExclusiveUntil}
_BOUND = r"\s*([\w.+-]+)\s*"
_TOKEN = re.compile(rf"(`(?:[^`]|``)+`|\w+|<->|->|&&|\|\||\S)(?:\s*\[{_BOUND}[,:]{_BOUND}\])?")


def read_ltl(text: str, notation: str = "infix") -> f.Formula:
    """The formula that a text of standard LTL states, such as ``& U ! b a F b`` in prefix notation."""
    require_known("notation", notation, NOTATIONS)
    require_text(text)
    if notation == "infix":
        return rewrite(_require_ltl(parse(text)), _until_as_exclusive)
    tokens, stack = list(_TOKEN.finditer(text)), list[tuple[f.Formula, int]]()
    for token in reversed(tokens) if notation == "prefix" else tokens:
        try:
            count = _operand_count(token[1])
            if len(stack) < count:
                raise StlGymError(f"{token[1]} lacks an operand in {notation} notation.")
            taken = [stack.pop()[0] for _ in range(count)]
            stack.append((_build(token, taken if notation == "prefix" else taken[::-1]), token.start()))
        except StlGymError as error:
            raise ParseError(str(error), text, token.start()) from None
    if len(stack) > 1:
        raise ParseError(f"No operator joins this to the rest, in {notation} notation.", text, stack[-2][1])
    return stack[0][0]


def write_ltl(formula: str | f.Formula, notation: str = "infix") -> str:
    """A formula as standard LTL. An interval stays on its operator, as in ``F[0,10] a``."""
    require_known("notation", notation, NOTATIONS)
    standard = rewrite(rewrite(_require_ltl(parse(formula)), _without_inclusive_until), _spelled_u)
    sizes: dict[Node, int] = {}
    for part in standard.walk():  # an inclusive until doubles its left side, at each level
        sizes[part] = 1 + sum(sizes[child] for child in part.children)
    if sizes[standard] > MAX_FORMULA_CHARACTERS:
        raise StlGymError(f"As standard LTL, the formula would pass {MAX_FORMULA_CHARACTERS:,} characters.")
    return str(standard) if notation == "infix" else " ".join(_tokens(standard, notation))


def _require_ltl(formula: f.Formula) -> f.Formula:
    for part in formula.walk():
        if isinstance(part, f.Comparison):
            raise StlGymError(f"The atoms of standard LTL are names, so it cannot hold the comparison {part}.")
        if isinstance(part, f.Past):
            raise StlGymError(f"Standard LTL has no operators for the past, so it cannot hold {part}.")
    return formula


def _until_as_exclusive(part: f.Formula) -> f.Formula:
    return f.ExclusiveUntil(part.left, part.right, part.interval) if isinstance(part, f.Until) else part


def _without_inclusive_until(part: f.Formula) -> f.Formula:
    return f.ExclusiveUntil(part.left, part.left & part.right, part.interval) if isinstance(part, f.Until) else part


def _spelled_u(part: f.Formula) -> f.Formula:
    """Only for printing: the class that prints as ``U``."""
    return f.Until(part.left, part.right, part.interval) if isinstance(part, f.ExclusiveUntil) else part


def _operand_count(word: str) -> int:
    if word not in _OPERATORS:
        return 0
    return 1 if issubclass(_OPERATORS[word], f.Unary) else 2


def _build(token: re.Match[str], operands: list[f.Formula]) -> f.Formula:
    word, first, last = token.groups()
    kind = _OPERATORS.get(word, f.Region)
    if first is not None and not issubclass(kind, f.TimedUnary | f.TimedBinary):
        raise StlGymError(f"{word} takes no interval.")
    if not operands:
        try:
            return parse(word)
        except ParseError:
            raise StlGymError(f"{word[:40]!r} is neither a name nor an operator.") from None
    if issubclass(kind, f.Junction):
        return kind(tuple(operands))
    if first is None:
        return _until_as_exclusive(kind(*operands))
    try:  # so that a bound means the same in every notation
        window = parse(f"F[{first},{last}] true").interval  # type: ignore[attr-defined]
    except ParseError as error:
        raise StlGymError(error.reason) from None
    return _until_as_exclusive(kind(*operands, window))  # type: ignore[call-arg]


def _tokens(part: Node, notation: str) -> list[str]:
    if not part.children:
        return [f"`{part}`" if str(part) in _OPERATORS else str(part)]
    operator = _LETTERS.get(type(part)) or f.operator_text(part)  # type: ignore[arg-type]
    first, *others = (_tokens(child, notation) for child in part.children)
    if notation == "prefix":
        return [operator] * max(len(others), 1) + first + [token for other in others for token in other]
    return first + ([token for other in others for token in (*other, operator)] or [operator])
