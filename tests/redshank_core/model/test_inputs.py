from pathlib import Path

import numpy as np
import pytest

from redshank.pipeline import read_features
from redshank_core.fact_codes import Protocol
from redshank_core.facts import NameSource
from redshank_core.features import FeatureBatch
from redshank_core.flows import FLOW, MISSING_FACTS
from redshank_core.model.inputs import (
    CONTENT_NAMES,
    INPUT_COLUMN,
    NAMED_INPUTS,
    PROFILE_SHAPE,
    PROFILE_WIDTH,
    SEQUENCE_SHAPE,
    model_inputs,
)

INJECTION = Path(__file__).parents[2] / "recorded/exploit/injection-probe.pcap.gz"


def inputs_of(**fields):
    flows = np.zeros(1, FLOW)
    for name, value in fields.items():
        flows[name] = value
    return model_inputs(np.zeros((1, 42)), flows)[0]


def named(row):
    return {name: row[INPUT_COLUMN[name]] for name in CONTENT_NAMES if row[INPUT_COLUMN[name]]}


def test_a_name_becomes_a_few_numbers():
    row = inputs_of(names=b"a1b2c3.example\nsecond.example", name_source=NameSource.QUESTIONS)
    expected = {"name_length": 14, "longest_label": 7, "name_labels": 2}
    assert named(row) == pytest.approx(expected | {"name_digit_share": 3 / 14, "name_vowel_share": 4 / 14})


def test_a_real_request_has_a_profile_and_packets_in_both_directions():
    batch = FeatureBatch.join(list(read_features([str(INJECTION)])))
    (row,) = model_inputs(batch.values, batch.flows)[batch.flows["protocol"] == Protocol.HTTP]
    assert named(row) == {"recognised": 1, "requests": 1, "bare_address": 1}
    profile, packets = np.split(row[len(NAMED_INPUTS) :], [PROFILE_WIDTH])
    assert np.square(profile.reshape(PROFILE_SHAPE)[:, :, 0]).sum(axis=1) == pytest.approx(1)
    assert (packets.reshape(SEQUENCE_SHAPE)[:3, :2] > 0).tolist() == [[1, 0], [0, 1], [0, 0]]


def test_pattern_hits_are_no_inputs():
    assert not inputs_of(src_signs=2**64 - 1, dst_signs=1, src_patterns=b"a", dst_patterns=b"b").any()


def test_what_a_source_lacks_is_unknown_and_not_zero():
    row = inputs_of(missing=MISSING_FACTS)
    assert [NAMED_INPUTS[column] for column in np.flatnonzero(np.isnan(row))] == list(CONTENT_NAMES)


def test_any_bytes_make_a_row():
    flows = np.random.default_rng(0).integers(0, 256, 500 * FLOW.itemsize, np.uint8).view(FLOW)
    assert np.isfinite(model_inputs(np.zeros((500, 42)), flows)[:, len(NAMED_INPUTS) :]).all()
