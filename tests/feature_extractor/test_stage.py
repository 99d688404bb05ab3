import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.unsw_counts import agreement
from feature_extractor.stage import LARGEST_GROUP, FeatureExtractor
from redshank.pipeline import read_features
from redshank.synthetic import payloads
from redshank.synthetic.conversations import Connection
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from redshank_core.features import COLUMN, FEATURE_NAMES, MISSING_FEATURES, FeatureBatch
from redshank_core.flows import END_OF_INPUT, FLOW, SECOND, FlowBatch, Missing
from redshank_core.state import decode_state, encode_state
from redshank_core.vocabulary import FlowState, Service
from tests.sensors.builders import CAMERA, CLOUD, T0, decode, flows_of, meter


def extract(flows):
    return FeatureExtractor().process(FlowBatch(flows, END_OF_INPUT)).values


def made(count, **columns):
    flows = np.zeros(count, FLOW)
    for name, values in columns.items():
        flows[name] = values
    return flows


@pytest.fixture(scope="module")
def example():
    return meter(decode(pcap(example_packets())))


def test_the_features_of_a_web_request():
    request, response = payloads.http_request(), payloads.http_response(100)
    talk = Connection(T0, CAMERA, 50_000, CLOUD, 80, gap=0.1).open().ask(request).answer(response).close()
    (row,) = extract(flows_of(talk.packets))
    sbytes, dbytes = 6 * 40 + len(request), 4 * 40 + len(response)
    assert dict(zip(FEATURE_NAMES, row, strict=True)) == pytest.approx(
        dict.fromkeys(FEATURE_NAMES, 0)
        | {name: 1 for name in FEATURE_NAMES if name.endswith(("_ltm", "_src", "_dst"))}
        | dict(dur=0.9, proto=6, service=Service.HTTP, state=FlowState.FIN, spkts=6, dpkts=4, rate=10)  # noqa: C408
        | {"sbytes": sbytes, "sload": sbytes * 8 * 5 / 6 / 0.9, "smean": round(sbytes / 6), "sttl": 64}
        | {"dbytes": dbytes, "dload": dbytes * 8 * 3 / 4 / 0.9, "dmean": round(dbytes / 4), "dttl": 50}
        | {"sinpkt": 180, "sjit": np.std([200, 100, 300, 100, 200]), "swin": 255, "stcpb": 1000}
        | {"dinpkt": 700 / 3, "djit": np.std([300, 100, 300]), "dwin": 255, "dtcpb": 12_000}
        | {"synack": 0.1, "ackdat": 0.1, "tcprtt": 0.2}
        | {"trans_depth": 1, "ct_flw_http_mthd": 1, "response_body_len": 100},
        rel=1e-4,
    )


def test_same_second_counts_include_later_flows_and_stop_at_100():
    ends = np.repeat([5.1, 5.9, 6.0], [2, 1, 150]) * SECOND
    counts = extract(made(153, end=ends, released=9))[:, COLUMN["ct_dst_ltm"]]
    assert counts.tolist() == [3] * 3 + [100] * 150


def test_same_second_counts_leave_out_flows_released_later():
    assert extract(made(3, released=[2, 2, 30]))[:, COLUMN["ct_src_ltm"]].tolist() == [2, 2, 1]


def test_service_counts_look_back_100_flows():
    services = np.full(102, Service.DNS)
    services[[0, 99, 101]] = Service.MQTT
    values = extract(made(102, service=services, dst_lo=np.arange(102)))
    assert values[[0, 99, 101], COLUMN["ct_srv_src"]].tolist() == [1, 2, 2]
    assert (values[:, COLUMN["ct_srv_dst"]] == 1).all()


def test_what_the_source_lacks_is_missing_not_zero():
    lacking, whole = extract(made(2, missing=[Missing.TTL, 0]))
    assert {FEATURE_NAMES[at] for at in np.flatnonzero(np.isnan(lacking))} == set(
        MISSING_FEATURES[Missing.TTL]
    )
    assert np.isfinite(whole).all()


def in_parts(flows, cuts):
    """Cut anywhere, even inside a second, with a restart at every cut."""
    stage, batches, start = FeatureExtractor(), [], 0
    for stop in [*sorted(cuts), len(flows)]:
        watermark = int(flows["released"][stop]) - 1 if stop < len(flows) else END_OF_INPUT
        batches.append(stage.process(FlowBatch(flows[start:stop], watermark)))
        state, stage, start = decode_state(encode_state(stage.snapshot())), FeatureExtractor(), stop
        stage.restore(state)
        assert len(state["held"]) < LARGEST_GROUP
    return FeatureBatch.join(batches).values


@given(cuts=st.lists(st.integers(0, 4300), max_size=8))
def test_features_do_not_depend_on_batches_or_restarts(example, cuts):
    assert np.array_equal(in_parts(example, cuts), extract(example))


def test_an_oversized_second_is_split_at_the_same_rows_however_it_arrives():
    count = 2 * LARGEST_GROUP + 500
    flows = made(count, released=np.arange(count) >= 100, src_lo=np.arange(count) % 5000)
    assert np.array_equal(in_parts(flows, [50, 20_000, 40_000, 65_700]), extract(flows))


def test_no_feature_is_a_constant(data):
    names = ["formats/ftp-login.pcap", "formats/http-pipelined.pcap", "home/schlage-lock-01.pcap"]
    names += ["attack/mudscope/ut-151547.pcap", "attack/stopddos/pkt.tcp.synflood.spoofed.pcap"]
    values = np.concatenate([batch.values for name in names for batch in read_features([data / name])])
    assert [name for name, column in zip(FEATURE_NAMES, values.T, strict=True) if np.ptp(column) == 0] == []


def test_counts_match_the_data_sets_own_rows(data):
    shares = agreement(data / "unsw" / "raw-first-20000.csv.gz")
    assert shares["ct_state_ttl"] == 1
    assert min(share for name, share in shares.items() if name.endswith("_ltm")) >= 0.8
    assert len(shares) == 8
