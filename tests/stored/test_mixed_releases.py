"""Any release reads the flows of any other, in messages and in snapshots."""

import itertools

import numpy as np
import pytest

from feature_extractor.service.stage import MAX_WAITING_FLOWS, ExtractorStage
from feature_extractor.settings import ExtractorSettings
from redshank_core.flow_layout import FIRST_LAYOUT
from redshank_core.flows import FLOW, MISSING_FIELDS, Missing
from redshank_core.kafka.batches import decode_features
from redshank_core.kafka.worker.checkpoint_store import MAX_SNAPSHOT_BYTES
from redshank_core.state import decode_state, encode_state
from tests.redshank_core.kafka.builders import flow_batch, flow_header, record
from tests.stored import releases
from tests.stored.releases import LATER_GROUPS, noise
from tests.stored.samples import RELEASES

NAMES = (*RELEASES, "today", "later")
each_pair = pytest.mark.parametrize(
    ("writer", "reader"), list(itertools.product(NAMES, repeat=2)), indirect=True
)
# Under the 1 MiB that brokers allow by default, with room for headers.
MAX_VALUE_BYTES = 1_000_000


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    earlier = {name: releases.released(name, tmp_path_factory.mktemp("release")) for name in RELEASES}
    return earlier | {"today": releases.today(), "later": releases.later(tmp_path_factory.mktemp("later"))}


@pytest.fixture
def writer(code, request):
    return code[request.param]


@pytest.fixture
def reader(code, request):
    return code[request.param]


def assert_read_whole(found, written, reader):
    """What both know has its values. What the writer lacked is empty, and only that is marked missing."""
    assert found.dtype == reader.flows.FLOW
    lacked = set(found.dtype.names) - set(written.dtype.names)
    for name in set(found.dtype.names) - {"missing"}:
        expected = np.zeros_like(found[name]) if name in lacked else written[name]
        assert found[name].tobytes() == expected.tobytes(), name
    groups = getattr(reader.flows, "MISSING_FIELDS", {})
    marked = sum(group for group, names in groups.items() if lacked & set(names))
    assert bool(marked) == bool(lacked)
    assert (
        found["missing"].tolist()
        == (written["missing"].astype("i8") | marked).astype(found["missing"].dtype).tolist()
    )


def features_message(release, flows):
    header = release.batches.FeatureHeader(
        segment="home", boot="b", sequence=0, watermark=0, home_net=("10.0.0.0/8",), left_sensor=0
    )
    values = np.random.default_rng(0).random((len(flows), len(release.features.FEATURE_NAMES)))
    return release.batches.encode_batch(header, flows, values), values


@each_pair
@pytest.mark.parametrize("rows", [1, 127, 128, None])
def test_flow_messages(writer, reader, rows):
    flows = noise(writer, rows or writer.batches.MAX_FLOW_ROWS)
    flows["missing"][::2] = max(writer.flows.Missing) | Missing.TTL
    value = writer.batches.encode_batch(flow_header(), flows)
    assert len(value) < MAX_VALUE_BYTES
    assert_read_whole(reader.batches.decode_flows(value).flows, flows, reader)


@each_pair
@pytest.mark.parametrize("rows", [1, 127, 128, None])
def test_feature_messages(writer, reader, rows):
    flows = noise(writer, rows or writer.batches.MAX_FEATURE_ROWS)
    value, values = features_message(writer, flows)
    assert len(value) < MAX_VALUE_BYTES
    batch = reader.batches.decode_features(value)
    assert_read_whole(batch.flows, flows, reader)
    shared = min(values.shape[1], batch.values.shape[1])
    np.testing.assert_array_equal(batch.values[:, :shared], values[:, :shared])
    assert np.isnan(batch.values[:, shared:]).all()


@each_pair
@pytest.mark.parametrize("rows", [0, 5])
def test_snapshots(writer, reader, rows):
    flows = noise(writer, rows)
    flows["missing"] = max(writer.flows.Missing)
    state = reader.state.decode_state(
        writer.state.encode_state({"waiting": [[flows, 1.5]], "ring": np.arange(3)})
    )
    ((found, time),) = state["waiting"]
    assert (time, state["ring"].tolist()) == (1.5, [0, 1, 2])
    if rows:
        assert_read_whole(found, flows, reader)
    assert found.dtype == reader.flows.FLOW


@pytest.mark.parametrize("between", [*RELEASES, "today"])
@pytest.mark.parametrize("rows", [3, 200])
def test_what_an_older_extractor_drops_is_missing_to_the_detector(code, between, rows):
    later, extractor = code["later"], code[between]
    relayed = extractor.batches.decode_flows(
        later.batches.encode_batch(flow_header(), noise(later, rows))
    ).flows
    found = later.batches.decode_features(features_message(extractor, relayed)[0]).flows
    assert (found["missing"] & LATER_GROUPS == LATER_GROUPS).all()
    assert not found["later_pairs"].any()


@pytest.mark.parametrize("writer", NAMES, indirect=True)
def test_the_extractor_goes_on_from_any_releases_waiting_flows(writer):
    def as_written(flows):
        return writer.state.decode_state(encode_state({"flows": flows}))["flows"]

    def start(state=None):
        stage = ExtractorStage(ExtractorSettings(), 0, 1)
        stage.restore_segment("home", state)
        return stage

    stage = start()
    list(stage.process(flow_batch(0, 99, sensor="slow"), record()))
    list(stage.process(flow_batch(0, 102, 101, 102), record()))
    state = stage.snapshot_segment("home")
    stream = state["merge"]["streams"]["a/one"]
    stream |= {"waiting": [(as_written(flows), time) for flows, time in stream["waiting"]], "novelty": 1}
    state["extractor"]["held"] = as_written(flow_batch(0, 0, 100).flows)
    stage = start(decode_state(writer.state.encode_state(state)))
    (sent,) = stage.process(flow_batch(0, 102, 102, sensor="slow"), record())
    assert decode_features(sent.value).flows["released"].tolist() == [100, 101, 102, 102]


def test_a_small_batch_of_a_much_longer_record_stays_small(code):
    later = code["later"]
    assert len(later.batches.encode_batch(flow_header(), np.zeros(3, later.flows.FLOW))) < 3000


@pytest.mark.parametrize("reader", RELEASES, indirect=True)
def test_released_fields_keep_their_types_and_codes(reader):
    """An earlier release refuses a whole batch for one code that it does not know."""
    assert {name: FLOW[name] for name in reader.flows.FLOW.names if name != "missing"} == {
        name: reader.flows.FLOW[name] for name in reader.flows.FLOW.names if name != "missing"
    }
    today = releases.today()
    assert today.features.CATEGORICAL == reader.features.CATEGORICAL
    assert today.flows.Family.__members__ == reader.flows.Family.__members__
    assert reader.flows.Missing.__members__.items() <= Missing.__members__.items()
    assert today.features.FEATURE_NAMES[: len(reader.features.FEATURE_NAMES)] == reader.features.FEATURE_NAMES
    for group, names in getattr(reader.flows, "MISSING_FIELDS", {}).items():
        assert MISSING_FIELDS[group] == names


def test_every_added_field_can_be_marked_missing():
    grouped = [name for names in MISSING_FIELDS.values() for name in names]
    assert set(MISSING_FIELDS) == set(Missing) and len(grouped) == len(set(grouped))
    assert set(FLOW.names) - set(FIRST_LAYOUT.names) <= set(grouped) <= set(FLOW.names)


def test_all_the_flows_that_may_wait_fit_in_a_snapshot():
    assert MAX_WAITING_FLOWS * FLOW.itemsize < 0.9 * MAX_SNAPSHOT_BYTES
