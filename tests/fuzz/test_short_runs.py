import random

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_short_seeded_run_finds_nothing(name):
    assert sum(TARGETS[name](random.Random(seed)) for seed in range(30 if name == "bundles" else 4)) > 0
