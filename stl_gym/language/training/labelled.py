"""Commands with their right formulas: reading them from files, and turning them into what the model learns."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, read_text
from stl_gym.language.corrections import Corrections
from stl_gym.language.patterns.clauses import Clause, Stop, Time, options
from stl_gym.language.patterns.recognition import recognise
from stl_gym.language.patterns.shorthand import LONGEST, Pair, read_shorthand
from stl_gym.language.text.grounding import SMALL_NUMBERS, Lifted, Places
from stl_gym.logic.analysis.structure import canonical, region_names
from stl_gym.logic.formula import Formula
from stl_gym.logic.notations import read_ltl
from stl_gym.logic.syntax.parser import parse

# The columns of a table, and how its formulas are read. The second kind is Lang2LTL's.
_LAYOUTS = {("text", "formula"): parse, ("utterance", "ltl_formula"): lambda text: read_ltl(text, "prefix")}
_LIST_MARK = re.compile(r"^(\d+[.)]|[-*•])\s+")


class Labelled(NamedTuple):
    """A command and its correct formula."""

    text: str
    formula: Formula
    kind: str = ""  # the table's pattern_type, if it has one
    names: tuple[str, ...] = ()  # of its map, as far as they are known


def read_lines(path: PathLike) -> dict[int, str]:
    """The commands of a text file, by line number. Blank lines, ``#`` comments and a list's marks are passed over."""
    lines = enumerate((_LIST_MARK.sub("", line.strip()) for line in read_text(path).split("\n")), 1)
    commands = {number: line for number, line in lines if line[:1] not in ("", "#")}
    if not commands:
        raise StlGymError(f"{path} holds no commands.")
    return commands


def read_labelled(path: PathLike) -> list[Labelled]:
    """The commands of a corrections file (JSON) or of a CSV table."""
    text = read_text(path)
    if text.lstrip().startswith("{"):
        commands = [Labelled(each.text, each.formula, names=each.names) for each in Corrections(path).entries]
    else:
        commands = _read_table(text, path)
    if not commands:
        raise StlGymError(f"{path} holds no commands.")
    return commands


def _read_table(text: str, path: PathLike) -> list[Labelled]:
    delimiter = max(",;\t", key=text.strip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    try:
        header, commands = [name.lower() for name in next(rows, [])], []
        if not (columns := next((columns for columns in _LAYOUTS if set(columns) <= set(header)), None)):
            raise StlGymError("The first row must name the columns text and formula, or utterance and ltl_formula.")
        for row in rows:
            if len(row) < len(header) or any(row[len(header) :]):
                raise StlGymError(f"It has {len(row)} cells, not {len(header)}. Put a cell with a comma in quotes.")
            cells = dict(zip(header, row, strict=False))
            formula, names = _LAYOUTS[columns](cells[columns[1]]), tuple(cells.get("names", "").split())
            commands.append(Labelled(cells[columns[0]], formula, cells.get("pattern_type", ""), names))
    except (StlGymError, csv.Error) as error:
        raise StlGymError(f"{path}, line {max(reader.line_num, 1)}: {error}") from None
    return commands


def training_pairs(commands: Iterable[Labelled]) -> list[Pair]:
    """The pairs of the commands that can be learned. Each is checked to give its formula back."""
    return [pair for command in commands if (pair := training_pair(command))]


def training_pair(labelled: Labelled) -> Pair | None:
    """The lifted text and the shorthand of ``labelled``, or None if no shorthand gives its formula back."""
    command = recognise(labelled.formula)
    if command is None:
        return None
    try:
        places = Places([*labelled.names, *region_names(labelled.formula)])
        sentence = places.lift(labelled.text)
        choices = [" else ".join(" ".join(_words(clause, sentence)) for clause in each) for each in command.choices]
        # In order of mention, as in the synthetic commands.
        target = " and ".join(sorted(choices, key=lambda words: min(filter(str.isupper, words))))
        formula = read_shorthand(words := target.split(), sentence, places).formula
        if len(words) <= LONGEST and canonical(formula) is canonical(labelled.formula):
            return sentence.text, target
    except (StlGymError, KeyError):  # the text lacks a place or a number that the formula has
        pass
    return None


def _words(clause: Clause, sentence: Lifted) -> Iterator[str]:
    letters = {name: letter for letter, name in sentence.places.items()}
    said = {value: word for word, value in sentence.numbers.items()}
    numbers = {int(word): word for word in SMALL_NUMBERS} | said

    def places(group: Sequence[Formula]) -> str:
        return " ".join(sorted(" or ".join(sorted(letters[one.name] for one in options(each))) for each in group))  # type: ignore[attr-defined]

    def time(first: int, last: int | None, is_first_stop: bool) -> str:
        if last is None:
            return f"after {numbers[first - 1]}"
        if first == last:
            return f"at {numbers[last]}"
        if first:
            return f"between {numbers[first]} {numbers[last]}"
        if is_first_stop and re.search(rf"\b(by|than) (time )?step {said.get(last)}\b", sentence.text):
            return f"by {said[last]}"
        return f"before {said[last + 1]}" if last not in said and last + 1 in said else f"within {numbers[last]}"

    def stop(each: Stop) -> str:
        when = time(each.time.first, each.time.last, each is clause.stops[0]) if isinstance(each.time, Time) else ""
        stay = "forever" if each.dwell == math.inf else f"for {numbers[int(each.dwell)]}" if each.dwell else ""
        return " ".join(filter(None, [places(each.places), when, stay]))

    if clause.trigger is not None:
        yield f"if {places([clause.trigger])}"
    yield "count" if clause.visits else clause.verb
    yield " then ".join(map(stop, clause.stops))
    if clause.visits:
        bound, shift = {"most": ("under", 1), "least": ("over", -1)}.get(clause.verb, (clause.verb, 0))
        is_shifted = clause.visits not in said and clause.visits + shift in said
        yield f"{bound} {said[clause.visits + shift]}" if is_shifted else f"{clause.verb} {numbers[clause.visits]}"
    if clause.until is not None:
        yield f"until {places([clause.until])}"
    if clause.strict:
        yield "once" if clause.verb == "order" else "only"
