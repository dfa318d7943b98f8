from collections import Counter
from itertools import product

import numpy as np
import pytest

import stl_gym
from stl_gym import StlGymError, Suite
from stl_gym.embeddings import Stl2vecSettings, load
from stl_gym.embeddings.stl2vec import placement
from stl_gym.embeddings.stl2vec.contexts import closest_groups, context_counts, softmax
from stl_gym.embeddings.stl2vec.skipgram import fit_vectors, train_skipgram
from stl_gym.embeddings.stl2vec.training import plan_with_retries
from stl_gym.progress import silent


def cosine(encoding, first, second):
    one, other = encoding.encode([first, second])
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def paper_examples(scores, own, count):
    return product(*(group.tolist() for group in closest_groups(scores, scores[own], count, own)))


def test_the_papers_example_1():
    assert list(paper_examples(np.array([0.3, 0.2, -0.5, 0.1, 0.25]), own=0, count=2)) == [(4, 1)]


def test_the_papers_remark_3():
    assert list(paper_examples(np.array([0.3, 0.2, -0.5, 0.2, 0.1]), own=0, count=2)) == [(1, 4), (3, 4)]


def test_counts_equal_those_of_the_listed_combinations():
    scores = np.random.default_rng(0).integers(5, size=40).astype(float)
    listed = Counter(context for example in paper_examples(scores, 7, 3) for context in example)
    assert context_counts(closest_groups(scores, scores[7], 3, 7), 40).tolist() == [listed[k] for k in range(40)]


def test_remark_2_retries_an_unsatisfied_plan_from_a_start_nearby():
    suite = Suite(["x > 0.35"])  # only the start decides, so nothing but a new start can help
    first, retried = (
        plan_with_retries(suite, Stl2vecSettings(trajectories=40, retries=retries, retry_radius=0.2), seed=0)[0][
            0, :, 0
        ]
        for retries in (0, 5)
    )
    moved = np.linalg.norm(retried - first, axis=1)
    assert (retried[:, 0] > 0.35).sum() > (first[:, 0] > 0.35).sum()
    assert moved.max() <= 0.2 and not moved[first[:, 0] > 0.35].any()


def test_the_skipgram_learns_to_predict_its_contexts():
    generator = np.random.default_rng(0)
    contexts = softmax(generator.normal(size=(30, 4)) @ generator.normal(size=(4, 30)))
    words, outputs = train_skipgram(contexts, 6, 600, 16, 0.05, generator, silent)
    np.testing.assert_allclose(softmax(words @ outputs), contexts, atol=0.02)
    np.testing.assert_allclose(softmax(fit_vectors(contexts, outputs) @ outputs), contexts, atol=0.02)


def test_graded_contexts_tell_a_then_b_from_b_then_a():
    a_then_b = "F[0,10] r2_1 & F[11,20] r3_1"
    assert cosine(load(), a_then_b, "F[0,10] r2_1 & F[11,20] r3_2") > 0.8
    assert cosine(load(), a_then_b, "F[0,10] r3_1 & F[11,20] r2_1") < 0.5


def test_the_shipped_vectors_are_what_the_command_makes():
    # Plans amplify the last bits of the arithmetic, so another processor gets the same geometry, not the same numbers.
    made, shipped = (vectors @ vectors.T for vectors in (stl_gym.embed(seed=0).vectors, load().vectors))
    assert np.corrcoef(made.ravel(), shipped.ravel())[0, 1] > 0.98


def test_equal_robustness_gives_equal_vectors_and_moves_no_other():
    encoding = load()
    before = encoding.vectors.copy()
    known, placed = encoding.encode(["F[0,20] r2_2", "F[0,9] r2_2 | !G[10,20] !r2_2"])
    np.testing.assert_allclose(placed, known, atol=1e-4)
    np.testing.assert_array_equal(encoding.vectors, before)


def test_a_placed_vector_does_not_depend_on_its_company(monkeypatch):
    formulas = ["F r1 & G !r2", "G[3,9] (x < 4)", "F (r3 & F r4)"]
    alone = [load().encode([formula])[0] for formula in formulas]
    np.testing.assert_allclose(load().encode(formulas), alone, atol=1e-5)
    monkeypatch.setattr(placement, "_FORMULAS_AT_ONCE", 2)
    np.testing.assert_allclose(load().encode(formulas), alone, atol=1e-5)


def test_similar_lists_others_in_order():
    nearest = load().similar("F[0,10] r1_3 & F[11,20] r3_1", 4)
    assert [similarity for _, similarity in nearest] == sorted((similarity for _, similarity in nearest), reverse=True)
    assert all("r1_" in str(spec) and "r3_" in str(spec) for spec, _ in nearest)
    assert "F[0,10] r1_3 & F[11,20] r3_1" not in [str(spec) for spec, _ in nearest]


@pytest.mark.parametrize("rule", ["graded", "paper"])
def test_a_saved_embedding_finds_and_places_as_before(rule, yard_suite, tmp_path):
    encoding, formulas = stl_gym.embed(yard_suite, rule=rule, trajectories=6), ["G !rock & F goal", "F pond"]
    encoding.save(tmp_path / "vectors.safetensors")
    loaded = load(tmp_path / "vectors.safetensors")
    np.testing.assert_array_equal(loaded.encode(formulas), encoding.encode(formulas))
    np.testing.assert_array_equal(loaded.encode(formulas)[0], encoding.vectors[0])
    assert not np.allclose(*encoding.vectors)


@pytest.mark.parametrize("rule", ["graded", "paper"])
def test_a_suite_of_one_can_be_embedded(rule):
    encoding = stl_gym.embed(["F r2"], rule=rule, trajectories=4)
    assert np.isfinite(encoding.encode(["F r2", "F r3"])).all() and encoding.size == 20


def test_baselines_find_formulas_by_canonical_form_and_refuse_new_ones():
    swapped = "F[0,15] G[0,5] r1_1 | F[0,15] G[0,5] r3_2"
    position = Suite.load("paper369").texts.index("F[0,15] G[0,5] r3_2 | F[0,15] G[0,5] r1_1")
    assert load("one_hot").encode([swapped]).argmax() == position
    assert load("integer").encode([swapped]).tolist() == [[position + 1]]
    with pytest.raises(StlGymError, match=r"no vector for F r1.*stl-gym train"):
        load("one_hot").encode(["F r1"])
