"""What releases have saved must open whole. Never edit the folders in `stored`; add one for each new format."""

import json
import shutil
from pathlib import Path

import pytest

import stl_gym

STORED = Path(__file__).with_name("stored")
RUNS = sorted(record.parent for record in STORED.glob("*/run.json"))


@pytest.mark.parametrize("stored", RUNS, ids=lambda folder: folder.name)
def test_a_stored_run_scores_as_it_did_and_resumes(stored, tmp_path):
    recorded = json.loads((stored / "evaluation.json").read_text())
    evaluation = stl_gym.evaluate(stored)
    assert evaluation.fingerprint == recorded["fingerprint"]
    assert evaluation.mean_robustness == pytest.approx(recorded["mean_robustness"], abs=1e-4)
    resumed = stl_gym.train(out=shutil.copytree(stored, tmp_path / "run"), resume=True)
    assert resumed.evaluation.mean_robustness == evaluation.mean_robustness
    assert resumed.log[-1]["updates"] == json.loads((stored / "run.json").read_text())["settings"]["updates"]


def test_a_stored_embedding_places_new_formulas():
    assert str(stl_gym.embeddings.load(STORED / "format1").similar("F r3_1", 1)[0][0]) == "F[0,20] r3_1"


def test_a_stored_translator_and_stored_corrections_work():
    folder, names = STORED / "format1-language", ["r1", "r2", "r3", "r4"]
    translator = stl_gym.Translator.load(folder / "translator.safetensors")
    assert str(translator.translate("do the rounds of r3 and r4", names).formula) == "G F r3 & G F r4"
    corrections = stl_gym.Corrections(folder / "corrections.json")
    assert str(corrections.find("quarantine r1 and r3", names)) == "G !r1 & G !r3"
