from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redshank.synthetic.conversations import Connection, arp_lookup
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import (
    BROADCAST,
    Host,
    Packet,
    arp_frame,
    dhcp,
    ip_frame,
    pcap,
    tcp,
    udp_frame,
)
from redshank_core.flows import SECOND, TcpFlag, concat
from redshank_core.vocabulary import FlowState, Proto
from sensors.meter.layout import OUTBOX_ROWS, OUTBOX_SLACK
from sensors.meter.stage import FlowMeter
from sensors.tally import Tally
from tests.sensors.builders import (
    CAMERA,
    CLOUD,
    HUB,
    T0,
    counts,
    decode,
    ends,
    flows_of,
    listed,
    mac,
    meter,
    one_flow,
)


def call():
    return Connection(T0, CAMERA, 50_000, CLOUD, 443)


@pytest.fixture(scope="module")
def example():
    return decode(pcap(example_packets()))


def test_a_record_holds_both_sides_facts():
    flow = one_flow(call().client("S").wait(0.02).server("SA").client("A").ask(b"x" * 100).close().packets)
    assert (flow["src_mac"], flow["dst_mac"], flow["sttl"], flow["dttl"]) == (mac(CAMERA), mac(CLOUD), 64, 50)
    assert (flow["synack"], flow["ackdat"]) == pytest.approx((0.03, 0.01), abs=1e-5)
    assert (flow["stcpb"], flow["dtcpb"], flow["swin"], flow["src_payload"]) == (1000, 12_000, 29_200, 100)
    assert flow["dst_flags"] == TcpFlag.SYN | TcpFlag.ACK | TcpFlag.FIN


def test_gaps_are_in_milliseconds():
    flow = one_flow([Packet(T0 + at, udp_frame(CAMERA, 5000, HUB, 6000)) for at in (0, 0.1, 0.4)])
    assert (flow["sinpkt"], flow["sjit"]) == pytest.approx((200, 100), abs=0.01)


@pytest.mark.parametrize(
    ("talk", "state"),
    [
        (call().client("S"), FlowState.REQ),
        (call().client("S").server("SA"), FlowState.ACC),
        (call().open(), FlowState.CON),
        (call().open().client("FA"), FlowState.FIN),
        (call().refused(), FlowState.RST),
    ],
)
def test_tcp_states(talk, state):
    assert one_flow(talk.packets)["state"] == state


@pytest.mark.parametrize(
    ("segments", "lost"),
    [
        ([(0, 10), (10, 10)], 0),
        ([(0, 10), (0, 10)], 1),
        ([(0, 10), (20, 10), (10, 10)], 1),
        ([(0, 10), (9, 1)], 0),
        ([(2**32 - 5, 10), (5, 10)], 0),
        ([(0, 10), (2**30, 2), (2**30 + 9, 2), (10, 10), (20, 10), (30, 10)], 3),
    ],
    ids=["in order", "repeated", "hole filled", "keep-alive", "wrapped", "far off"],
)
def test_loss(segments, lost):
    frames = [
        ip_frame(CAMERA, CLOUD, Proto.TCP, tcp(50_000, 443, "A", seq, 1, bytes(size)))
        for seq, size in segments
    ]
    assert one_flow([Packet(T0 + n, frame) for n, frame in enumerate(frames)])["sloss"] == lost


def test_each_arp_claim_has_its_own_record():
    forger = Host(HUB.ip, "02:66:66:66:66:66")
    honest, forged = flows_of(
        [*arp_lookup(T0, CAMERA, HUB), Packet(T0 + 1, arp_frame(forger, CAMERA, reply=True))]
    )
    assert ends(honest) == ends(forged) == (CAMERA.ip, 0, HUB.ip, 0)
    assert (honest["src_claimed_mac"], honest["dst_claimed_mac"]) == (mac(CAMERA), mac(HUB))
    assert (counts(forged), forged["dst_claimed_mac"]) == ((0, 1), mac(forger))


def test_each_dhcp_client_has_its_own_record():
    asks = [(CAMERA, b"front-door-camera" * 3), (HUB, b"hub")]
    packets = [
        Packet(T0 + n, udp_frame(Host("0.0.0.0"), 68, BROADCAST, 67, dhcp(host, name=name)))
        for n, (host, name) in enumerate(asks)
    ]
    flows = flows_of([*packets, Packet(T0 + 2, udp_frame(CLOUD, 67, HUB, 68, dhcp(HUB, ack=True)))])
    assert flows["dhcp_name"].tolist() == [asks[0][1][:32], b"hub", b""]
    assert flows["dhcp_mac"].tolist() == [mac(CAMERA), mac(HUB), mac(HUB)]
    assert flows["dhcp_address"][2] == int.from_bytes(HUB.address, "big")


@given(cuts=st.lists(st.integers(0, 5000), max_size=12), max_flows=st.sampled_from([16, 500, 8192]))
def test_flows_do_not_depend_on_where_batches_are_cut(example, cuts, max_flows):
    stage = FlowMeter(max_flows, Tally())
    batches = [batch for part in np.split(example, sorted(cuts)) for batch in stage.add(part)]
    watermark = -1
    for batch in batches:
        assert (watermark < batch.flows["released"]).all()
        assert (batch.flows["released"] <= batch.watermark).all()
        watermark = batch.watermark
    flows = concat([batch.flows for batch in [*batches, *stage.finish()]])
    assert listed(flows) == listed(meter(example, max_flows=max_flows))


@pytest.mark.parametrize("batch_rows", [1, 700])
def test_smaller_batches_hold_the_same_flows_under_true_watermarks(example, batch_rows):
    stage = FlowMeter(4096, Tally(), batch_rows=batch_rows)
    batches = [*stage.add(example), *stage.finish()]
    assert max(len(batch.flows) for batch in batches) == batch_rows
    for before, batch in pairwise(batches):
        assert before.watermark <= batch.watermark
        assert (before.watermark < batch.flows["released"]).all()
    assert listed(concat([batch.flows for batch in batches])) == listed(meter(example))


@pytest.mark.parametrize("outbox_rows", [OUTBOX_ROWS, 500])
def test_one_second_of_flood_is_released_in_bounded_parts(outbox_rows):
    rows = decode(pcap([Packet(T0, udp_frame(CLOUD, 1, HUB, 2))])).repeat(100_000)
    rows["src_lo"] += np.arange(len(rows), dtype=np.uint64)
    rows["signature"] = rows["src_lo"]
    stage = FlowMeter(1000, Tally(), outbox_rows=outbox_rows)
    sizes = [len(batch.flows) for batch in [*stage.add(rows), *stage.finish()]]
    assert sum(sizes) == len(rows)
    assert max(sizes) <= outbox_rows + OUTBOX_SLACK


@given(seed=st.integers(0, 2**32), max_flows=st.sampled_from([16, 256]))
def test_any_mix_of_packets_and_times_is_accounted_for(example, seed, max_flows):
    chance = np.random.default_rng(seed)
    rows = example[chance.integers(0, 900, 1500)]
    steps = chance.choice(
        [0, 1e3, 1e8, 3e9, -1e9, 7e10, -5e12, 5e12],
        len(rows),
        p=[0.3, 0.3, 0.3, 0.04, 0.03, 0.01, 0.01, 0.01],
    )
    rows["time"] = int(T0) * SECOND + np.cumsum(steps.astype(np.int64))
    rows["flags"] = chance.integers(0, 64, len(rows))
    rows["marks"] = chance.choice([0, 1, 2, 16, 32], len(rows))
    rows["datagram"] = np.where(rows["marks"] >= 16, chance.integers(1, 5, len(rows)), 0)
    tally = Tally()
    flows = meter(rows, tally, max_flows)
    assert flows["spkts"].sum() + flows["dpkts"].sum() + tally.skipped.total() == len(rows)
    assert ((flows["start"] <= flows["end"]) & (flows["end"] - flows["start"] < 60 * SECOND)).all()
    assert (np.diff(flows["released"]) >= 0).all()
