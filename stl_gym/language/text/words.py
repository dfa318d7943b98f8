"""Normalising a command's text, and splitting it into words."""

import re
import unicodedata

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_ORDINAL_OF = {f"{n}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(n, 'th') }": word for n, word in enumerate(ORDINALS, 1)}
_TOKEN = re.compile(r"\d+(?:st|nd|rd|th)\b|\d+(?:[_.]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)?|[,.;:?!<>=%]")
_UNCLEAR = re.compile(
    r"[(\[][^()\[\]]*\b(?:and|or|then)\b[^()\[\]]*[)\]]"  # brackets that group
    r"|\b[^\W\d]+\d+[-–][^\W\d]*\d+"  # r1-r3 may be a range or a route, and r2-3 a part
    rf"|\b(?:{'|'.join(ORDINALS)}) region\b(?! \d)"  # by its number, or of those named
    r"|[^\w\s.,;:?!'\"“”‘`*#()\[\]\-–—\u0300-\u0dff]"
)


def _normalise(text: str) -> str:
    """Lower case, with words for the signs that have one."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
    text = re.sub(r"\b(st|mt|dr)\.", r"\1 ", text)
    text = re.sub(r"\b(r|reg|region) ?\(\s*(\d+)\s*,\s*(\d+)\s*\)", r"\1 \2_\3", text)
    text = re.sub(r"(?<=\d),(?=\d{3} steps)", "", re.sub(r"(step \d+),(?=\d{3}\b)", r"\1", text))
    text = re.sub(r"(?<=\s)[-−](?=\d)", "minus ", text)
    text = re.sub(r"\s*(--?>|=>|→)\s*", " then ", re.sub(r"\bw/o\b", "without", text))
    text = re.sub(r"&+", " and ", re.sub(r"[/|]+", " or ", text))
    text = re.sub(r"(?<!\w)[!~](?=[^\W\d]|\()|¬", " not ", text)
    text = re.sub(r"( \d+)[x×](?!\w)", r"\1 times", text)
    return re.sub(r"\btwice\b", "2 times", re.sub(r"\bthrice\b", "3 times", text))


def tokenise(text: str) -> tuple[list[str], list[str]]:
    """The words of ``text``, and the parts of it whose meaning words would lose, such as brackets that group.

    Words are in lower case, with numbers in digits, and include punctuation. ``r2_3`` and ``Reg(2,3)`` end in ``2_3``.
    """
    normalised = _normalise(text)
    text = re.sub(r"(?<=\d)\s*[-–]\s*(?=\d)", " to ", normalised)

    def compound(match: re.Match[str]) -> str:
        return str(20 + 10 * _TENS.index(match[1]) + _UNITS.index(match[2] or "zero"))

    text = re.sub(rf"\b({'|'.join(_TENS)})(?:[- ]({'|'.join(_UNITS[1:10])}))?\b", compound, text)
    words = []
    for word in _TOKEN.findall(text):
        if word in _UNITS and word != "one":  # which is as often a pronoun
            words.append(str(_UNITS.index(word)))
        elif word not in _ORDINAL_OF and re.fullmatch(r"\d+(st|nd|rd|th)", word):
            words += [word[:-2], "th"]
        else:
            words.append(_ORDINAL_OF.get(word, word.replace(".", "_") if word[0].isdigit() else word))
    return words, _UNCLEAR.findall(normalised)
