from collections import Counter

import pytest

from support.forgeries import FORGERIES, PRECISIONS, verdicts

CASES = 25  # the first of the 500 that `scripts/bench forgeries` counts


@pytest.fixture(scope="module")
def outcomes():
    by_kind = verdicts(CASES)
    return {kind: Counter(verdict.outcome for verdict in by_kind[kind]) for kind in by_kind}


@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_honest_proof_is_verified(outcomes, precision):
    assert outcomes[precision] == {"verified": CASES}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_every_forged_proof_is_rejected(outcomes, forgery):
    assert outcomes[forgery] == {"rejected": CASES}
