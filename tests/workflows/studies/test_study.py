import math
from types import SimpleNamespace

import pytest

import stl_gym
from stl_gym.workflows.studies import published
from stl_gym.workflows.studies.methods import METHODS, RECIPES, training_arguments, tuned_settings
from stl_gym.workflows.studies.tables import seconds_to


def test_the_published_recipe_is_the_papers():
    arguments = training_arguments("published", "stl2vec", stl_gym.Suite.load("paper194"), 1100)
    assert (arguments["batch"], arguments["starts"], arguments["updates"]) == (8, 3, 1100 * 24)
    assert (arguments["validations"], arguments["validation_starts"]) == (110, 30)
    assert arguments["specs"].world.dynamics.angles == () and not arguments["scale_inputs"]
    expected = {"rule": "paper", "solver": "ipopt", "size": 20, "closest": 2, "trajectories": 1, "epochs": 100}
    assert expected.items() <= arguments["embedding"].items()


def test_every_method_is_tuned_and_gets_the_same_rollouts(paper369):
    assert set(tuned_settings()["published"]) == set(RECIPES["published"])
    budgets = (training_arguments("tuned", method, paper369, 1000) for method in METHODS)
    assert {arguments["updates"] * arguments["starts"] for arguments in budgets} == {1000}


def test_the_papers_formula_gives_only_one_row_of_its_table():
    matching = [
        name for name, count in published.PARAMETERS.items() if published.parameters_by_formula(name, 194) == count
    ]
    assert matching == ["stl2vec"]


def test_time_to_a_threshold_is_the_median_of_first_crossings():
    def run(*scores):
        return SimpleNamespace(log=[{"seconds": 10 * t, "mean_robustness": score} for t, score in enumerate(scores, 1)])

    runs = [run(0.3, 0.1, 0.5), run(0.1, 0.2, 0.3), run(0.0, 0.0, 0.1)]
    assert [seconds_to(runs, level) for level in (0.2, 0.3, 0.4)] == [20, 30, math.inf]


def test_a_tiny_study_writes_every_table_and_figure(tmp_path):
    tables = stl_gym.reproduce(tmp_path, quick=True, epochs=2)
    report = (tmp_path / "report.md").read_text()
    assert all(title in report for title in ("Table II:", "Table III:", "Table V:", "Table VI:", "Fig. 5", "Fig. 6"))
    assert all((tmp_path / name).stat().st_size > 20_000 for name in ("curves.png", "trajectories.png", "vectors.png"))
    assert len(tables["scores"].rows) == 10 and len(tables["table_3"].rows) == 16
    # Two layers of 128 rows over [3 states + 20, 32, bias] and [32, 32, bias], the head, and 194 vectors.
    assert tables["table_6"].rows[0][1:4] == ["10,280", "10,280", f"{128 * 56 + 128 * 65 + 2 * 33 + 194 * 20:,}"]
    with pytest.raises(stl_gym.StlGymError, match="other arguments"):
        stl_gym.reproduce(tmp_path, quick=True, epochs=3)
