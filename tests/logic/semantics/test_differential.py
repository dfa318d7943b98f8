"""A quick seeded part of `python -m benchmarks.trust.differential`."""

import sys

import pytest

from benchmarks.trust.differential import JUDGES, disagreements


@pytest.mark.parametrize("judge", JUDGES)
def test_no_judge_disagrees(judge):
    if judge in ("rtamt", "responses", "dense") and sys.version_info >= (3, 13):
        pytest.skip("RTAMT's parser needs typing.io, which Python 3.13 removed")
    assert list(disagreements(judge, 150, seed=1)) == []
