"""Runs saved by earlier releases must open whole. Never edit the folders in `stored`; add one for each new format."""

import json
import shutil
from pathlib import Path

import pytest

import stl_gym

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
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
