"""The study of Aghzal, Yao and Plaku: train on single rules, and test on their combinations."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.language.metrics import mean_scores
from stl_gym.language.model.decoding import decode
from stl_gym.language.model.loading import new_network
from stl_gym.language.model.network import Network
from stl_gym.language.patterns.clauses import all_of
from stl_gym.language.patterns.shorthand import vocabulary
from stl_gym.language.training.fitting import Fitting, fit
from stl_gym.language.training.study_data import Case, evaluation_sets, training_set
from stl_gym.language.training.synthesis import REGIONS
from stl_gym.language.translator import Translation, Translator
from stl_gym.logic.formula import Formula
from stl_gym.logic.notations import NOTATIONS, read_ltl, write_ltl
from stl_gym.progress import Progress, silent
from stl_gym.settings import changed

TARGETS = (*NOTATIONS, "shorthand")

_LTL_WORDS = ("(", ")", "!", "&", "F", "G", "U", "->", "i", *REGIONS.names)
_PLAIN = Fitting(epochs=10, batch=8, learning_rate=1e-4, dropout=True)
_SHORTHAND = Fitting(learning_rate=2e-3)
_RANK = 16
# A sentence's end, or a phrase that adds a separate demand.
_BOUNDARY = re.compile(r"(?:[.;]|, and(?= also\b))\s+(?:(?:also|in addition|on top of that|besides that),? )?", re.I)


def study_language(
    model: str = "facebook/bart-base",
    target: str = "prefix",
    *,
    sentences: int = 5000,
    tested: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> dict[str, Any]:
    """Fine-tune one model, and score it on the first ``tested`` sentences of each test set, or on all.

    With a notation as ``target``, the whole model learns to write LTL from the raw text. With ``"shorthand"``, an
    adapter learns the translator's shorthand, and translates clause by clause. ``settings`` change `Fitting`.
    """
    require_known("target", target, TARGETS)
    if tested is not None:
        require_whole("tested", tested)
    began, fitting = time.process_time(), changed(_SHORTHAND if target == "shorthand" else _PLAIN, settings)
    examples = training_set(sentences, seed)
    if target == "shorthand":
        network, pairs = new_network(model, vocabulary(), _RANK, seed), [example.pair for example in examples]
    else:
        network = new_network(model, _LTL_WORDS, rank=0)
        pairs = [(each.text, _spelled(each.command.formula, target)) for each in examples if each.command]
    fit(network, pairs, fitting, seed, progress)
    sets = {name: cases[:tested] for name, cases in evaluation_sets(seed).items()}
    scores = _score_sets(network, target, sets, progress)
    setup = {"model": model, "target": target, "sentences": sentences, "seed": seed, **asdict(fitting)}
    return {**setup, "scores": scores, "cpu_seconds": time.process_time() - began}


def _score_sets(
    network: Network, target: str, sets: Mapping[str, Sequence[Case]], progress: Progress = silent
) -> dict[str, dict[str, float]]:
    cases = [case for each in sets.values() for case in each]
    texts = [case.text for case in cases]
    if target == "shorthand":
        formulas = _clause_by_clause(Translator(network), texts, progress)
    else:
        longest = max(len(_spelled(case.formula, target).split()) for case in cases)
        found = decode(network, texts, max_words=longest + 10, progress=progress)
        formulas = [_parsed(" ".join(each[0].words), target) if each else None for each in found]
    predicted, scores = dict(zip(texts, formulas, strict=True)), {}
    for name, each in sets.items():
        means = mean_scores([predicted[case.text] for case in each], [case.formula for case in each])
        scores[name] = {"tested": len(each), **means._asdict()}
    return scores


def _spelled(formula: Formula, notation: str) -> str:
    return " ".join(re.findall(r"\w+|->|\S", write_ltl(formula, notation)))


def _parsed(text: str, notation: str) -> Formula | None:
    try:
        return read_ltl(text, notation)
    except StlGymError:
        return None


def _clause_by_clause(translator: Translator, texts: Sequence[str], progress: Progress) -> list[Formula | None]:
    split = [_BOUNDARY.split(text) for text in texts]
    clauses = list({clause: None for parts in split for clause in parts})
    results = zip(clauses, translator.translate_all(clauses, REGIONS.names, progress=progress), strict=True)
    formulas = {clause: result.formula for clause, result in results if isinstance(result, Translation)}
    return [all_of(formulas[part] for part in parts) if set(parts) <= formulas.keys() else None for parts in split]
