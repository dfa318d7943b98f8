"""The commands that take English."""

import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, prompt

from stl_gym.cli import options, output
from stl_gym.cli.reporting import Files, report
from stl_gym.errors import StlGymError, require_known

if TYPE_CHECKING:
    from stl_gym.language.translator import Reading, Translation
    from stl_gym.logic.formula import Formula
    from stl_gym.world.world import World

Text = Annotated[str, Argument(metavar="TEXT", help='Such as "go to r2, then r4, and keep out of r3".')]
Names = Annotated[str | None, Option(metavar="A,B,C", help="The places' names, in place of a world's.")]
TranslatorFile = Annotated[Path | None, Option(metavar="F", help="A fine-tuned translator, in place of the shipped.")]
Base = Annotated[str | None, Option(metavar="DIR", help="A folder that holds the base model, in place of a download.")]
CorrectionsFile = Annotated[
    Path | None, Option(metavar="F", help="Where corrections are kept.  [default: stl-gym-corrections.json]")
]


def translate(
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="One command; or give --file.")] = None,
    file: Annotated[Path | None, Option(metavar="F", help="A text file with one command a line.")] = None,
    names: Names = None,
    world: options.WorldName = None,
    notation: Annotated[str | None, Option(metavar="N", help="Write standard LTL: infix, prefix or postfix.")] = None,
    translator: TranslatorFile = None,
    base: Base = None,
    corrections: CorrectionsFile = None,
    as_json: options.AsJson = False,
) -> int:
    """Turn English into a formula: the best reading, one a line.

    Doubts and applied corrections go to standard error.
    A refused line of --file gives a # comment, and the exit status 2.
    """
    from stl_gym.language.corrections import DEFAULT_FILE, Corrections
    from stl_gym.language.training.labelled import read_lines
    from stl_gym.language.translator import Translator
    from stl_gym.logic.notations import NOTATIONS, write_ltl

    if (text is None) == (file is None):
        raise StlGymError("Give either a text or --file.")
    require_known("notation", notation or "infix", NOTATIONS)
    lines = read_lines(file) if file else {0: text or ""}
    places, known = _names(names, world), Corrections.existing(corrections or DEFAULT_FILE)
    results = Translator.load(translator, base).translate_all(list(lines.values()), places, known)

    def describe(reading: "Reading") -> dict[str, Any]:
        formula = write_ltl(reading.formula, notation) if notation else str(reading.formula)
        return {"formula": formula, "english": reading.english, "probability": reading.probability}

    entries: list[dict[str, Any]] = []
    for (number, line), result in zip(lines.items(), results, strict=True):
        try:
            if isinstance(result, StlGymError):
                raise result
            readings = [describe(reading) for reading in result.readings]
        except StlGymError as error:
            if not file:
                raise
            entries.append({"text": line, "error": f"Line {number}: {error}"})
        else:
            source = _source(result.readings[0])
            entries.append({"text": line, **readings[0], "doubt": result.doubt, **source, "readings": readings})
            place = f"Line {number}: " if file else ""
            if result.doubt:
                print(f"{place}{result.doubt}\n{result.listing()}", file=sys.stderr)
            if result.corrected_by:
                print(f"{place}Applied a correction from {result.corrected_by}.", file=sys.stderr)
    refused = sum("error" in entry for entry in entries)
    failure = {"error": f"{refused} of the {len(entries)} lines could not be translated."} if refused else {}
    if as_json:
        output.print_json({"translations": entries, **failure} if file else entries[0])
    else:
        print("\n".join(entry.get("formula") or f"# {entry['error']}" for entry in entries))
    if refused:
        print(f"Error: {failure['error']}", file=sys.stderr)
    return 2 if refused else 0


def say(
    text: Text,
    world: options.WorldName = None,
    start: options.Start = None,
    gif: options.Gif = None,
    figure: options.FigureFile = None,
    csv: options.CsvFile = None,
    translator: TranslatorFile = None,
    base: Base = None,
    corrections: CorrectionsFile = None,
    rules: options.RulesName = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> int:
    """Translate a command, read it back and drive it. Exits with 1 if it is not satisfied.

    When unsure, it asks which reading is meant; with no terminal, it lists them and stops.
    """
    from stl_gym.language.corrections import DEFAULT_FILE, Corrections
    from stl_gym.language.translator import Translator
    from stl_gym.workflows import saying
    from stl_gym.world.world import World

    loaded, origin = World.load(world or "paper"), options.parse_start(start)
    known = Corrections.existing(corrections or DEFAULT_FILE)
    files = Files(gif, figure, csv)
    files.check()
    with output.working() as progress:
        said = saying.say(
            text,
            loaded,
            choose=(lambda unsure: _ask(unsure, loaded)) if sys.stdin and sys.stdin.isatty() and not as_json else None,
            start=origin,
            seed=seed,
            rules=rules,
            translator=Translator.load(translator, base),
            corrections=known.path,
            progress=progress,
        )
    details = {"english": said.driven.english, "translation": str(said.asked.formula), "obeyed": said.obeyed}
    if not as_json:
        if said.asked.corrected_by:
            print(f"Applied a correction from {said.asked.corrected_by}.")
        print(f"Understood: {said.asked.english}")
        if said.formula is not said.asked.formula:
            print(f"Fitted to {loaded.horizon} steps: {said.driven.english}")
    report({said.agent: [said.trajectory]}, files, as_json, True, None, **details, **_source(said.asked))
    return int(not said.obeyed)


def correct(
    text: Text,
    formula: options.FormulaText,
    names: Names = None,
    world: options.WorldName = None,
    corrections: CorrectionsFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Say what a sentence means. It applies at once, and finetune can learn from it."""
    from stl_gym.language.corrections import DEFAULT_FILE, Corrections
    from stl_gym.logic.analysis.structure import check_names
    from stl_gym.logic.syntax.parser import parse
    from stl_gym.world.world import World

    meant, known = parse(formula), Corrections(corrections or DEFAULT_FILE)
    places = _names(names, world)
    check_names(meant, World.load(world or "paper").vehicle.inputs, places)
    known.add(text, meant, places)
    if as_json:
        return output.print_json({"text": text, "formula": str(meant), "out": str(known.path)})
    print(f"Kept in {known.path}: {meant}")


def finetune(
    data: Annotated[
        list[Path] | None,
        Option(metavar="F", help="Corrections, or a CSV table of text and formula; may be repeated.  "
               "[default: stl-gym-corrections.json]"),
    ] = None,
    out: Annotated[Path, Option(metavar="F", help="The file to make.")] = Path("translator.safetensors"),
    translator: TranslatorFile = None,
    base: Base = None,
    repeats: Annotated[int | None, Option(help="Showings of each command. By default 4, or more for a few.")] = None,
    synthetic: Annotated[int, Option(help="Synthetic commands to mix in, so that nothing is forgotten.")] = 500,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:  # fmt: skip
    """Train the translator further on corrections or labelled commands."""
    from stl_gym.language.corrections import DEFAULT_FILE
    from stl_gym.workflows import finetuning

    settings = options.parse_changes(changes, inspect.signature(finetuning.finetune).parameters)
    settings |= {"start": translator, "base": base, "repeats": repeats, "synthetic": synthetic, "seed": seed}
    with output.working() as progress:
        summary = finetuning.finetune(data or DEFAULT_FILE, out, progress=progress, **settings)
    if as_json:
        return output.print_json(summary)
    print(f"Learned {summary['learned']:,} commands in {summary['seconds']:.0f} s. Use them with --translator {out}")
    if summary["skipped"]:
        print(f"Skipped {summary['skipped']:,} whose formula is no pattern, or has a place or number the text lacks:")
        print("\n".join(f"  {text}" for text in summary["skipped_texts"][:20]))


def study_language(
    model: Annotated[
        str, Option(metavar="M", help="A sequence-to-sequence, causal or encoder model.")
    ] = "facebook/bart-base",
    target: Annotated[
        list[str] | None,
        Option(metavar="T", help="infix, prefix, postfix or shorthand; may be repeated. By default the first three."),
    ] = None,
    sentences: Annotated[int, Option(help="The size of the training set.")] = 5000,
    tested: Annotated[int | None, Option(help="Score only this many of each test set.")] = None,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Repeat the English-to-LTL study: train on single rules, and test on their combinations."""
    from stl_gym.workflows.studies import language as study

    settings = options.parse_changes(changes, inspect.signature(study.study_language).parameters)
    settings |= {"sentences": sentences, "tested": tested, "seed": seed}
    for each in (targets := target or study.NOTATIONS):
        require_known("target", each, study.TARGETS)
    with output.working() as progress:
        runs = [study.study_language(model, each, progress=progress, **settings) for each in targets]
    if as_json:
        return output.print_json({"runs": runs})
    rows = [[run["target"], name, *scores.values()] for run in runs for name, scores in run["scores"].items()]
    header = ["Target", "Test set", "Tested", "Jaccard", "Dice", "Exact", "Same meaning"]
    output.print_table(header, rows, f"{model}, trained on {sentences:,} sentences")


def _source(reading: "Reading") -> dict[str, str | None]:
    return {"corrected_by": str(reading.corrected_by) if reading.corrected_by else None}


def _names(names: str | None, world: str | None) -> Sequence[str]:
    from stl_gym.world.world import World

    if names is not None and world is not None:
        raise StlGymError("Give either --names or --world.")
    if names is None:
        return list(World.load(world or "paper").conditions)
    return [name.strip() for name in names.split(",") if name.strip()]


def _ask(translation: "Translation", world: "World") -> "Formula":
    from stl_gym.logic.syntax.parser import parse
    from stl_gym.world.suite import Suite

    print(f"{translation.doubt} It may mean:\n{translation.listing()}", file=sys.stderr)
    numbered = {str(number): reading.formula for number, reading in enumerate(translation.readings, 1)}
    while answer := prompt("Give a number, a formula, or nothing to stop", "", show_default=False, err=True).strip():
        try:
            return numbered[answer] if answer in numbered else Suite([parse(answer)], world)[0]
        except StlGymError as error:
            print(error, file=sys.stderr)
    raise StlGymError("No reading was chosen, so nothing was driven.")
