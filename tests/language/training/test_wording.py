"""The synthetic commands, and the changes made to each showing."""

import re

import numpy as np

from stl_gym.language.text.grounding import LETTERS
from stl_gym.language.training.curriculum import augment, synthetic_pairs


def test_commands_are_seeded_and_use_every_placeholder():
    pairs = synthetic_pairs(1500, 0, 0)
    assert synthetic_pairs(20, 0, 0) == pairs[:20] != synthetic_pairs(20, 1, 0)
    assert {word for _, target in pairs for word in target.split()} >= set(LETTERS)


def test_an_augmented_sentence_keeps_its_places_numbers_and_negations():
    generator, text = np.random.default_rng(0), "you must not enter A until step 20; only then go to B, 3 times"
    versions = {augment(text, generator) for _ in range(200)}
    assert len(versions) > 50
    for version in versions:
        assert re.findall(r"\b[A-Z]\b|\d+", version) == ["A", "20", "B", "3"]
        assert re.search(r"not|n't", version)
