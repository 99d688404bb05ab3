import itertools

import numpy as np
import pytest

from detector.drift import DriftWatch
from redshank.pipeline import read_features
from redshank_core.features import FeatureBatch
from redshank_core.model.scoring import Scorer
from redshank_core.state import decode_state, encode_state
from tests.detector.builders import DAY, bundle


@pytest.fixture(scope="module")
def home(data):
    return {
        path.stem: FeatureBatch.join(list(read_features([path]))) for path in (data / "home").glob("*.pcap")
    }


def merged(batches, keep=lambda name, day: True):
    start = min(batch.flows["released"][0] for batch in batches.values())
    whole = FeatureBatch.join(list(batches.values()))
    kept = [
        np.broadcast_to(keep(name, (batch.flows["released"] - start) / DAY), len(batch))
        for name, batch in batches.items()
    ]
    rows = np.flatnonzero(np.concatenate(kept))
    rows = rows[np.argsort(whole.flows["released"][rows], kind="stable")]
    return FeatureBatch(whole.flows[rows], whole.values[rows], 0)


def reports(batch, size=200):
    """Each day's, with a restore after every batch."""
    probabilities, watch, found = (
        Scorer(bundle()).score(batch.values, batch.flows).attack_probability,
        DriftWatch(),
        [],
    )
    for rows in (slice(at, at + size) for at in range(0, len(batch), size)):
        watch.add(FeatureBatch(batch.flows[rows], batch.values[rows], 0), probabilities[rows], bundle())
        saved, watch = encode_state(watch.snapshot()), DriftWatch()
        watch.restore(decode_state(saved))
        found.append(watch.report)
    return [report for report, _ in itertools.groupby(found) if report]


def test_an_ordinary_week_does_not_drift_wherever_it_is_cut(home):
    days = reports(merged(home))
    assert len(days) == 7
    assert not any(day.drifting for day in days)
    assert all(day.from_training for day in days)
    assert reports(merged(home), 333) == days


@pytest.mark.parametrize(("device", "joins"), [("schlage", True), ("lockly", True), ("lockly", False)])
def test_a_change_of_devices_does(home, device, joins):
    days = reports(merged(home, lambda name, day: (device not in name) | ((day >= 4) == joins)))
    assert [day.drifting for day in days[:5]] == [False] * 4 + [True]
    assert len(days[4].from_past) >= 5
