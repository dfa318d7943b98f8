import pytest

from stl_gym.embeddings.encoding import load_encoding


def test_the_shipped_encoding_and_a_named_suite_cannot_be_changed_in_place(paper369):
    encoding = load_encoding("stl2vec")
    for shared in (encoding.vectors, encoding.placement.outputs, paper369.samples_needed, paper369.regions):
        with pytest.raises(ValueError, match=r"read-only|in place"):
            shared[0] = 0
