"""Files of requirements: named formulas, with comments, constants and shared parts. RTAMT's files are such files."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.expression import Signal, evaluate
from stl_gym.logic.syntax.parser import ParseError, parse, parse_expression, require_text

_QUOTED = r"""`[^`\n]*`|"[^"\n]*"|'[^'\n]*'"""
_COMMENT = re.compile(rf"({_QUOTED})|/\*[\s\S]*?\*/|(?://|#).*")
_NAME = r"[^\W\d][\w.]*"
_TYPE = "(?:real|float|double|long|complex|int|bool)"
_DEFINITION = re.compile(
    rf"(?:(?P<kind>const|param|input|output|internal|assertion)\s+)?(?:{_TYPE}\s+)?"
    rf"(?P<name>{_NAME}(?:-[\w.]+)*(?=\s*:)|{_NAME})\s*(?::=|=(?![=>])|:)(?P<body>[\s\S]*)"
)
_DECLARATION = re.compile(
    rf"(?:(?P<kind>input|output|internal)\s+(?:{_NAME}\s+)?|{_TYPE}\s+|(?:specification|signal)\s+)(?P<names>{_NAME}(?:\s*,\s*{_NAME})*)"
    rf"|from\s+{_NAME}\s+import\s+(?P<type>{_NAME})|@\s*topic\s*\(.*\)"
)
_UNIT = r"\s+(?:[mun]?s|min|h|steps)(?=\s*[,:\]])"
# A constant named t or h leaves `x[t]` and `[0,1 h]` as they are.
_USE = re.compile(rf"{_QUOTED}|\[t\]|(?<=\d){_UNIT}|(?<![\w.])(?P<name>{_NAME})(?P<unit>{_UNIT})?")
_NEXT_PARAMETER = re.compile(rf",\s*(?={_NAME}\s*=(?!=))")  # Breach's `param low = 1, high = 2`
_INFIX_WORD = re.compile(r"(AND|OR|IMPLIES|xor|iff|since|unless|release)\s*(\[[^t]|[(!]|\s[\w`])")
_DURATION = re.compile(r"[\d.]+(e[-+]?\d+)?\s*([mun]?s|min|h|steps?)|\"[^\"]*\"")  # or a text


class Requirement(NamedTuple):
    name: str | None
    formula: Formula

    @property
    def label(self) -> str:
        return self.name or str(self.formula)


def load_requirements(source: str | os.PathLike[str] | Formula | Requirement) -> list[Requirement]:
    """The requirements in a file, in a text of the same form, or in one formula.

    A named formula that no later one uses is a requirement, as are one with no name and a declared ``output``.
    """
    if isinstance(source, Requirement):
        return [source]
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_file(source)):
        from stl_gym.traces.sources import as_text, opened

        with opened(source) as stream:
            return parse_requirements(as_text(stream).read())
    try:
        return [Requirement(None, parse(source))]
    except ParseError:
        if not re.search(r"[;#\n]|/[/*]", str(source).strip()) and not _DEFINITION.match(str(source).strip()):
            raise
    return parse_requirements(str(source))


def _is_file(text: str) -> bool:
    return os.path.isfile(text) or bool(re.fullmatch(r"[^<>=`\n]+\.(stl|txt|spec)", text))  # noqa: PTH113


def parse_requirements(text: str) -> list[Requirement]:
    """The requirements that a file's text states, in its order."""
    scope = _Scope()
    for line, statement in _statements(text):
        try:
            for part in _NEXT_PARAMETER.split(statement) if statement.startswith("param ") else [statement]:
                scope.add(part)
        except StlGymError as error:
            raise StlGymError(f"Line {line}: {error}") from None
    requirements = [each for each in scope.formulas if each.name not in scope.used - scope.outputs]
    if not requirements:
        raise StlGymError("There is no requirement. Write one as in: limit = G (speed < 30). To compare, write ==.")
    return requirements


class _Scope:
    """What the statements so far have defined. A name stands for its text, so it may also be a bound."""

    def __init__(self) -> None:
        self.formulas: list[Requirement] = []
        self.used, self.outputs = set[str | None](), set[str | None]()
        self._texts: dict[str, str] = {}
        self._defined, self._signals = set[str](), set[str]()

    def add(self, statement: str) -> None:
        if declaration := _DECLARATION.fullmatch(statement):
            self.outputs |= set(re.findall(_NAME, declaration["names"])) if declaration["kind"] == "output" else set()
            return
        definition = _DEFINITION.fullmatch(statement)
        body = _USE.sub(self._substitute, definition["body"] if definition else statement).strip()
        require_text(body)
        if definition is None:
            self.formulas.append(Requirement(None, parse(body)))
            return
        name = definition["name"]
        if name in self._defined:
            raise StlGymError(f"{name!r} is defined twice. Give each its own name.")
        self._defined.add(name)
        self.outputs |= {name} if definition["kind"] == "output" else set()
        if (text := _as_value(body)) is None:
            self.formulas.append(Requirement(name, parse(body)))
        elif name in self._signals:
            raise StlGymError(f"{name!r} is used as a signal before this line defines it. Define it first.")
        if name not in self._signals:  # in `brake = F brake`, the name is only a label
            self._texts[name] = text or f"({body})"

    def _substitute(self, use: re.Match[str]) -> str:
        if use["name"] not in self._texts:
            self._signals.add(use["name"])
            return use[0]
        self.used.add(use["name"])
        return self._texts[use["name"]] + (use["unit"] or "").strip()


def _as_value(body: str) -> str | None:
    """What to put in place of the name of a constant, a duration or some arithmetic. None for a formula."""
    if _DURATION.fullmatch(body):
        return body
    try:
        expression = parse_expression(body)
    except ParseError:
        return None
    if any(isinstance(part, Signal) for part in expression.walk()):
        return f"({body})"
    (value,) = evaluate([expression], {})
    number = repr(float(value)).removesuffix(".0")
    return f"({number})" if value < 0 else number


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement with its first line. It ends at a semicolon, or with its line unless the next one goes on."""
    text = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), "\n".join(text.splitlines()))
    first, statement = 0, ""
    for number, line in enumerate(text.splitlines(), start=1):
        for part in re.findall(rf"(?:{_QUOTED}|[^;])+|;", line):
            if statement and part.strip() and (part == ";" or not _goes_on(statement, part.strip())):
                yield first, statement
                statement = ""
            if part.strip("; \t"):
                first, statement = first if statement else number, f"{statement} {part}".strip()
    if statement:
        yield first, statement


def _goes_on(statement: str, line: str) -> bool:
    bare = re.sub(_QUOTED, "_", statement)
    if bare.count("[") > bare.count("]"):
        return True
    if _DEFINITION.match(line) or _DECLARATION.fullmatch(line) or _DECLARATION.fullmatch(statement):
        return False
    if bare.count("(") > bare.count(")") or line[0] in "+-" or (_INFIX_WORD.match(line) and _fault(line)):
        return True
    definition = _DEFINITION.fullmatch(statement)
    body = (definition["body"] if definition else statement).strip()
    body = re.sub(r"\[[^\]]*[,:][^\]]*\]", "[0,1]", body)  # its bounds may be names
    return not body or _fault(line) == 0 or _fault(body) == len(body)


def _fault(text: str) -> int | None:
    """Where a text stops being the beginning of a formula, or its length if it ends too early."""
    try:
        parse(text)
    except ParseError as error:
        return error.position if error.reason.startswith(("Unexpected", "The formula ends")) else None
    return None
