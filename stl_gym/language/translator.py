"""English to formulas: lift the sentence, decode shorthand under its grammar, then rank and check the readings."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.files import PathLike
from stl_gym.language.corrections import Corrections
from stl_gym.language.model.decoding import Candidate, decode
from stl_gym.language.model.loading import load_network
from stl_gym.language.model.network import END, Network
from stl_gym.language.patterns.clauses import Command
from stl_gym.language.patterns.readback import in_english
from stl_gym.language.patterns.recognition import recognise
from stl_gym.language.patterns.shorthand import LONGEST, REFUSALS, continuations, read_shorthand, vocabulary
from stl_gym.language.text.grounding import LETTERS, NUMBER_SLOTS, Lifted, Places
from stl_gym.logic.analysis.equivalence import surely_equivalent
from stl_gym.logic.analysis.structure import region_names
from stl_gym.logic.formula import Formula
from stl_gym.progress import Progress, silent

SHIPPED = Path(__file__).with_name("shipped") / "translator.safetensors"

_BEAMS = 5
_CONFIDENT = 0.8  # the least probability of a reading that is acted on without asking
_CONFIDENT_REFUSAL = 0.9
_NEGATION = re.compile(r"\b(not|no|never|nor|cannot|dont|without|avoid\w*|except|away|forbidden)\b|n't\b")
_FALSE_NEGATION = re.compile(
    r"(no|not|n't) (more|later|earlier|particular|specific|matter|mind|care|forget|important|stop)"
    r"|(right|straight) away"
)
_BANNED = re.compile(
    r"(?:avoid(?:ing)?|(?:keep|stay)(?:ing)? (?:out of|away from)"
    r"|(?:avoid(?:ing)?|never|not|n't|without) (?:go|enter|visit|cross|pass)(?:ing)?(?: to| into| through)?) ([A-Z])\b"
)
_RESTRICTIONS = {"avoid", "stay", "leave", "order", "count", "patrol", "for", "forever", "only", "other", "even", "odd"}


class Reading(NamedTuple):
    """One candidate meaning of a sentence, with the model's probability for it."""

    formula: Formula
    command: Command | None  # None for a user's formula that fits no pattern
    probability: float = 1.0
    corrected_by: Path | None = None  # the file of corrections that gave this reading, in place of the model

    @classmethod
    def of(cls, formula: Formula) -> Self:
        """The reading of a known ``formula``, with probability 1."""
        return cls(formula, recognise(formula))

    @property
    def english(self) -> str:
        """The formula in plain English, for the user to confirm."""
        return in_english(self.command) if self.command else f"Satisfy {self.formula}."


@dataclass(frozen=True)
class Translation:
    """The candidate readings of ``text``."""

    text: str
    readings: tuple[Reading, ...]  # best first; no two mean the same
    doubt: str | None = None  # why the best one should be confirmed before anything moves

    @property
    def formula(self) -> Formula:
        """The best reading's formula."""
        return self.readings[0].formula

    @property
    def corrected_by(self) -> Path | None:
        """The file of corrections that gave the best reading, or None if the model did."""
        return self.readings[0].corrected_by

    def listing(self) -> str:
        """The readings as a numbered list, each with its English, probability and formula."""
        numbered = enumerate(self.readings, 1)
        return "\n".join(f"  {n}. {each.english} ({each.probability:.0%})\n     {each.formula}" for n, each in numbered)


class Translator:
    """Translates commands with a ``network`` that was trained to write the shorthand."""

    def __init__(self, network: Network) -> None:
        if network.words[1:] != vocabulary():
            raise StlGymError("This network does not write the translator's shorthand.")
        self.network = network

    @staticmethod
    def load(path: PathLike | None = None, base: str | None = None) -> "Translator":
        """The translator saved at ``path``, or the shipped one. ``base`` is a folder that holds its base model."""
        file = Path(path or SHIPPED)
        return _loaded(file, base, file.stat().st_mtime_ns if file.is_file() else 0)

    def translate(self, text: str, names: Iterable[str], corrections: Corrections | None = None) -> Translation:
        """The `Translation` of ``text`` over the places ``names``. An entry of ``corrections`` overrides the model.

        Raises if the text is empty, is no command, or names an unknown place.
        """
        (result,) = self.translate_all([text], names, corrections)
        if isinstance(result, StlGymError):
            raise result
        return result

    def translate_all(
        self,
        texts: Sequence[str],
        names: Iterable[str],
        corrections: Corrections | None = None,
        progress: Progress = silent,
    ) -> list[Translation | StlGymError]:
        """As `translate`, in batches: for each of ``texts``, its translation or the error that refuses it."""
        places, results, sentences = Places(names), dict[int, Translation | StlGymError](), dict[int, Lifted]()
        for number, text in enumerate(texts):
            try:
                if corrections and (formula := corrections.find(text, places.names)) is not None:
                    results[number] = Translation(text, (Reading.of(formula)._replace(corrected_by=corrections.path),))
                else:
                    sentence = places.lift(text)
                    self.network.tokens([sentence.text])  # raises if it is too long
                    sentences[number] = sentence
            except StlGymError as error:
                results[number] = error
        sources = [sentence.text for sentence in sentences.values()]
        found = decode(self.network, sources, _allowed, beams=_BEAMS, max_words=LONGEST, progress=progress)
        for (number, sentence), candidates in zip(sentences.items(), found, strict=True):
            results[number] = _rank(texts[number], sentence, places, candidates)
        return [results[number] for number in range(len(texts))]


@lru_cache(maxsize=2)
def _loaded(file: Path, base: str | None, changed_at: int) -> Translator:
    return Translator(load_network(file, base))


def _allowed(source: str, words: tuple[str, ...]) -> Collection[str]:
    """What the grammar allows next, less the placeholders that the sentence does not have."""
    following, may_end = continuations(words)
    absent = {*LETTERS, *NUMBER_SLOTS}.difference(re.findall(r"\w+", source))
    return following - absent | ({END} if may_end else set())


def _rank(text: str, sentence: Lifted, places: Places, candidates: list[Candidate]) -> Translation | StlGymError:
    """Merge equivalent candidates and sort them by probability, or return the error if refusal is likelier."""
    readings: list[tuple[Reading, tuple[str, ...]]] = []
    refusals: dict[str, float] = {}
    for words, probability in candidates:
        try:
            if words[0] in REFUSALS:
                raise StlGymError(_refusal(words[0], sentence, places))
            command = read_shorthand(words, sentence, places)
            reading = Reading(command.formula, command, probability)
        except StlGymError as error:
            refusals[str(error)] = refusals.get(str(error), 0) + probability
            continue
        for position, (known, its_words) in enumerate(readings):
            if surely_equivalent(known.formula, reading.formula, effort=50_000):
                readings[position] = known._replace(probability=known.probability + probability), its_words
                break
        else:
            readings.append((reading, words))
    readings.sort(key=lambda entry: -entry[0].probability)
    refusal, refused = max(refusals, key=refusals.__getitem__, default=""), sum(refusals.values())
    if not readings or refused >= _CONFIDENT_REFUSAL or (refused > readings[0][0].probability and not sentence.places):
        return StlGymError(refusal or _refusal("none", sentence, places))
    best, words = readings[0]
    doubt = refusal if refused > best.probability else _doubt(sentence, words, best)
    return Translation(text, tuple(reading for reading, _ in readings[:4]), sentence.doubt or doubt)


def _refusal(kind: str, sentence: Lifted, places: Places) -> str:
    if kind == "none":
        example = f'"go to {places.names[0]} within 10 steps"' if places.names else '"go to the kitchen"'
        return f"That is no command that can be followed. Say which places to visit or avoid, and when: {example}."
    lowered = [name.lower() for name in places.names]
    words = re.findall(r"[^\W\d]{4,}", sentence.text)
    typo = next((word for word in words if difflib.get_close_matches(word, lowered, cutoff=0.8)), None)
    unknown = f"Unknown place {typo!r}." if typo else "The command names a place that is not on the map."
    return f"{unknown} {nearest_hint(typo or '', places.names)}"


def _doubt(sentence: Lifted, words: Sequence[str], reading: Reading) -> str | None:
    """A model can be sure and wrong, so its reading is also checked against the sentence."""
    for letter, name in sentence.places.items():
        if letter not in words and "other" not in words:
            return f"The best reading leaves out {name}."
    for word, number in sentence.numbers.items():
        # The other two may be a figure of speech, as in "all 3 rooms".
        if word not in words and number not in (1, len(region_names(reading.formula))):
            return f"The best reading leaves out the number {number}."
    if _NEGATION.search(_FALSE_NEGATION.sub("", sentence.text)) and _RESTRICTIONS.isdisjoint(words):
        return "The command seems to rule something out, but the best reading does not."
    clauses = reading.command.clauses if reading.command else []
    restricted = {name for clause in clauses if clause.verb != "visit" for name in region_names(clause.formula)}
    for letter in _BANNED.findall(sentence.text):
        if sentence.places[letter] not in restricted:
            return f"The command seems to rule out {sentence.places[letter]}, but the best reading does not."
    return "The command can be read in more than one way." if reading.probability < _CONFIDENT else None
