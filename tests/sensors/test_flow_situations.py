"""Situations that flow meters are known to get wrong."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from feature_extractor.stage import FeatureExtractor
from redshank.synthetic.conversations import Connection, arp_lookup, datagrams, ping
from redshank.synthetic.packets import BROADCAST, Host, Packet, icmp, ip_frame, pcap, tcp, udp, udp_frame
from redshank_core.flows import END_OF_INPUT, SECOND, FlowBatch, Trait
from redshank_core.vocabulary import FlowState, Proto
from sensors.meter.duplicates import MOST_COPIES
from sensors.meter.stage import DUPLICATE, FlowMeter
from sensors.tally import Tally
from tests.sensors.builders import (
    CAMERA,
    CAMERA6,
    CLOUD,
    HUB,
    HUB6,
    T0,
    counts,
    decode,
    ends,
    flows_of,
    listed,
    one_flow,
)


def call(time=T0, **options):
    return Connection(time, CAMERA, 50_000, CLOUD, 443, **options)


def test_a_normal_close_is_one_flow_with_its_last_ack():
    flow = one_flow(call().open().ask(b"hello").answer(b"hi").close().packets)
    assert (ends(flow), counts(flow)) == ((CAMERA.ip, 50_000, CLOUD.ip, 443), (6, 4))
    assert flow["state"] == FlowState.FIN


def test_a_last_ack_in_the_next_second_starts_no_second_flow():
    assert counts(one_flow(call(gap=0.7).open().close().packets)) == (4, 2)


@pytest.mark.parametrize(
    "packets",
    [
        datagrams(T0, CAMERA, 5000, HUB, 6000, b"a", b"b"),
        ping(T0, CAMERA, HUB),
        ping(T0, CAMERA6, HUB6),
        arp_lookup(T0, CAMERA, HUB),
        call().client("S").packets,
        [Packet(T0, udp_frame(CAMERA, 5000, HUB, 6000, payload)) for payload in (b"a", b"b")],
    ],
    ids=["udp", "icmp", "icmpv6", "arp", "one packet", "one timestamp"],
)
def test_small_flows_have_finite_features(packets):
    flows = flows_of(packets)
    assert len(flows) == 1
    assert sum(counts(flows[0])) == len(packets)
    assert np.isfinite(FeatureExtractor().process(FlowBatch(flows, END_OF_INPUT)).values).all()


def test_a_capture_that_starts_at_the_syn_ack_knows_the_server():
    packets = Connection(T0, CAMERA, 1025, CLOUD, 49_153).open().ask(b"x").packets
    assert ends(one_flow(packets[1:])) == (CAMERA.ip, 1025, CLOUD.ip, 49_153)


def test_a_syn_ack_stored_before_its_syn_is_the_same_flow():
    syn, syn_ack, *rest = call().open().close().packets
    flow = one_flow([syn_ack, syn, *rest])
    assert (ends(flow)[0], counts(flow)) == (CAMERA.ip, (4, 2))
    assert (flow["start"], flow["synack"]) == (T0 * SECOND, pytest.approx(0.01))


@pytest.mark.parametrize(("client_port", "server_port", "skipped"), [(50_000, 443, 4), (1025, 50_443, 3)])
def test_a_connection_seen_midway_is_oriented_by_telling_ports_only(client_port, server_port, skipped):
    packets = Connection(T0, CAMERA, client_port, CLOUD, server_port).open().ask(b"a").answer(b"b").packets
    assert ends(one_flow(packets[skipped:])) == (CAMERA.ip, client_port, CLOUD.ip, server_port)


@pytest.mark.parametrize(("client", "server"), [(CAMERA, HUB), (CAMERA6, HUB6)])
def test_the_icmp_type_gives_the_direction_when_the_first_request_is_missing(client, server):
    flow = one_flow(ping(T0, client, server)[1:] + ping(T0 + 1, client, server, sequence=2))
    assert (ends(flow)[0], counts(flow)) == (client.ip, (1, 2))


def test_icmp_errors_in_both_directions_are_two_flows():
    errors = [ip_frame(a, b, Proto.ICMP, icmp(3, 3)) for a, b in ((CAMERA, HUB), (HUB, CAMERA))]
    assert [counts(flow) for flow in flows_of([Packet(T0, frame) for frame in errors])] == [(1, 0), (1, 0)]


@pytest.mark.parametrize("group", [BROADCAST, Host("239.255.255.250"), Host("192.168.1.255", "ff" * 6)])
def test_a_group_address_is_never_the_source(group):
    frames = [
        udp_frame(HUB, 53, group, 40_000),
        ip_frame(HUB, group, Proto.ICMP, icmp(0)),
        ip_frame(HUB, group, Proto.TCP, tcp(80, 40_000, "SA")),
    ]
    assert [ends(flow)[0] for flow in flows_of([Packet(T0, frame) for frame in frames])] == [HUB.ip] * 3


@pytest.mark.parametrize("silence", [61, 600, 7000])
def test_a_continuation_keeps_its_direction_when_the_server_speaks_first(silence):
    talk = Connection(T0, CAMERA, 1025, CLOUD, 49_153).open().ask(b"a").wait(silence).answer(b"b")
    first, second = flows_of(talk.packets)
    assert ends(first) == ends(second) == (CAMERA.ip, 1025, CLOUD.ip, 49_153)
    assert (first["traits"] & Trait.CONTINUES, second["traits"] & Trait.CONTINUES) == (0, Trait.CONTINUES)


def test_a_long_flow_is_cut_every_minute_and_loses_no_packet():
    stream = [Packet(T0 + n / 2, udp_frame(CAMERA, 5000, CLOUD, 6000, ident=n)) for n in range(400)]
    flows = flows_of(stream)
    assert flows["spkts"].tolist() == [120, 120, 120, 40]
    assert (flows["end"] - flows["start"] < 60 * SECOND).all()


@pytest.mark.parametrize("gaps", [(1, 2, 4, 8, 16), (3, 6, 12, 24)])
def test_a_retried_syn_is_one_failed_attempt(gaps):
    attempt = call().client("S")
    for gap in gaps:
        attempt.retransmit(gap)
    flow = one_flow(attempt.packets)
    assert (flow["state"], counts(flow), flow["sloss"]) == (FlowState.REQ, (len(gaps) + 1, 0), len(gaps))


@pytest.mark.parametrize("later", [0.2, 10, 100])
def test_reused_ports_with_a_new_sequence_number_are_a_new_flow(later):
    flows = flows_of(call().open().close().packets + call(T0 + later, seq=999_999).open().close().packets)
    assert [counts(flow) for flow in flows] == [(4, 2), (4, 2)]
    assert flows["stcpb"].tolist() == [1000, 999_999]
    assert not (flows["traits"] & Trait.CONTINUES).any()


def test_a_clock_that_steps_back_splits_nothing_and_is_counted():
    tally = Tally()
    talk = call().open().ask(b"a").wait(-3600).answer(b"b").close()
    earlier, later = flows_of(talk.packets + datagrams(T0 - 3590, CAMERA, 5000, HUB, 53, b"q"), tally)
    assert sum(counts(later)) == len(talk.packets)
    assert 0 < later["end"] - later["start"] < SECOND
    assert earlier["start"] == (T0 - 3590) * SECOND
    assert earlier["start"] + earlier["clock_shift"] > later["end"]
    assert tally.clock_steps == 1


@pytest.mark.parametrize("stray", [0, T0 + 600, 2 * T0])
def test_one_stray_timestamp_splits_nothing(stray):
    packets = call().open().ask(b"a").answer(b"b").close().packets
    packets[4] = Packet(stray, packets[4].frame)
    flow = one_flow(packets)
    assert (flow["start"], flow["end"]) == (T0 * SECOND, pytest.approx(packets[-1].time * SECOND, abs=1000))


def test_mirrored_copies_count_once_and_a_real_retransmission_still_counts():
    clean = call(gap=0.0003).open().ask(b"a" * 5000).client("PA", b"b").retransmit(0.2).close().packets
    clean = sorted(clean + ping(T0, CAMERA, HUB) + arp_lookup(T0, CAMERA, HUB))
    tally = Tally()
    mirrored = flows_of(sorted(clean + [Packet(time + 0.0008, frame) for time, frame in clean]), tally)
    assert listed(mirrored) == listed(flows_of(clean))
    assert mirrored["sloss"].sum() == 1
    assert tally.skipped == {DUPLICATE: len(clean)}


def test_a_fast_arp_sweep_is_not_taken_for_mirroring():
    sweep = [arp_lookup(T0, CAMERA, Host(f"192.168.1.{last}"), answered=False)[0] for last in range(100, 200)]
    assert len(flows_of(sweep)) == 100


@pytest.mark.parametrize("copies", [3, 4, MOST_COPIES])
def test_more_mirrored_copies_count_once_too(copies):
    clean = call(gap=0.0003).open().ask(b"a" * 5000).close().packets
    mirrored = sorted(Packet(time + copy / 1e4, frame) for time, frame in clean for copy in range(copies))
    assert listed(flows_of(mirrored)) == listed(flows_of(clean))


@pytest.mark.parametrize("per_second", [1500, 5000, 100_000])
def test_a_flood_of_identical_packets_is_not_taken_for_mirroring(per_second):
    frame = udp_frame(CLOUD, 5000, CAMERA, 6000)
    flood = one_flow([Packet(T0 + n / per_second, frame) for n in range(10_000)])
    assert flood["spkts"] > 10_000 - MOST_COPIES


def test_a_vlan_tag_in_one_direction_leaves_one_flow():
    flow = one_flow(Connection(T0, CAMERA, 50_000, replace(CLOUD, vlan=30), 443).open().close().packets)
    assert (counts(flow), flow["vlan"]) == ((4, 2), 30)


def test_an_outer_service_tag_leaves_one_flow():
    request, reply = datagrams(T0, replace(CAMERA, vlan=30), 5000, HUB, 6000, b"a", b"b")
    stacked = request.frame[:12] + struct.pack("!HH", 0x88A8, 900) + request.frame[12:]
    flow = one_flow([Packet(T0, stacked), reply])
    assert (counts(flow), flow["vlan"]) == ((1, 1), 30)


def test_vlans_mapped_to_different_segments_keep_equal_addresses_apart():
    packets = [Packet(T0, udp_frame(replace(CAMERA, vlan=vlan), 5000, HUB, 6000)) for vlan in (10, 20)]
    assert flows_of(packets, vlan_segments={10: "a", 20: "b"})["vlan"].tolist() == [10, 20]


def fragments(src, dst):
    datagram = udp(5000, 6000, b"\x00\x35\x00\x35" * 750)
    for offset in range(0, len(datagram), 1200):
        more, piece = offset + 1200 < len(datagram), datagram[offset : offset + 1200]
        if ":" in src.ip:
            yield ip_frame(src, dst, 44, struct.pack("!BxHI", Proto.UDP, offset | more, 7) + piece)
        else:
            yield ip_frame(src, dst, Proto.UDP, piece, 7, more << 13 | offset // 8)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
@pytest.mark.parametrize(("src", "dst"), [(CAMERA, HUB), (CAMERA6, HUB6)])
def test_later_fragments_join_their_datagram(src, dst, order):
    frames = list(fragments(src, dst))
    flow = one_flow([Packet(T0 + at / 100, frames[index]) for at, index in enumerate(order)])
    assert (ends(flow), counts(flow), flow["src_payload"]) == ((src.ip, 5000, dst.ip, 6000), (3, 0), 3000)


def test_fragments_whose_first_never_comes_invent_no_ports():
    flow = one_flow([Packet(T0, frame) for frame in list(fragments(CAMERA, HUB))[1:]])
    assert (ends(flow), counts(flow)) == ((CAMERA.ip, 0, HUB.ip, 0), (2, 0))


def test_a_packet_with_a_first_and_a_later_fragment_header_is_still_counted():
    headers = struct.pack("!BxHI", 44, 1, 7) + struct.pack("!BxHI", Proto.UDP, 1200, 8)
    flow = one_flow([Packet(T0, ip_frame(CAMERA6, HUB6, 44, headers + b"x" * 100))])
    assert (ends(flow), counts(flow)) == ((CAMERA6.ip, 0, HUB6.ip, 0), (1, 0))


def test_bytes_are_those_seen_whatever_the_sequence_numbers_and_checksums():
    segments = [tcp(50_000, 443, "PA", seq, 1, b"x" * 100) for seq in (1, 2_000_000_000, 5)]
    flow = one_flow([Packet(T0 + n, ip_frame(CAMERA, CLOUD, Proto.TCP, s)) for n, s in enumerate(segments)])
    assert (flow["sbytes"], flow["src_payload"]) == (420, 300)


def test_a_length_beyond_the_frame_counts_only_what_was_on_the_wire():
    frame = bytearray(udp_frame(CAMERA, 5000, HUB, 6000, b"x" * 10))
    frame[16:18] = b"\xff\xff"
    assert one_flow([Packet(T0, bytes(frame))])["sbytes"] == 38


def test_flows_expire_on_the_clock_when_the_segment_is_silent():
    stage = FlowMeter(64, Tally())
    list(stage.add(decode(pcap(call().client("S").packets))))
    (early,) = stage.tick(int(T0 + 9) * SECOND)
    (late,) = stage.tick(int(T0 + 11) * SECOND)
    assert (len(early.flows), len(late.flows), late.watermark) == (0, 1, T0 + 10)


def test_open_flows_are_flushed_at_the_end():
    flow = one_flow(call().open().ask(b"a").packets)
    assert (flow["state"], flow["traits"] & Trait.UNFINISHED) == (FlowState.CON, Trait.UNFINISHED)


def test_a_flood_of_new_flows_overflows_the_table_but_loses_nothing():
    talk = Connection(T0 - 100, CAMERA, 1025, CLOUD, 49_153).open().ask(b"a").wait(105).answer(b"b")
    flood = [Packet(T0 + n / 1e4, udp_frame(CLOUD, 1 + n, HUB, 6000)) for n in range(5000)]
    tally = Tally()
    flows = flows_of(sorted(talk.packets + flood), tally, max_flows=64)
    assert flows["spkts"].sum() + flows["dpkts"].sum() == tally.packets
    assert tally.evicted == np.count_nonzero(flows["traits"] & Trait.EVICTED) > 4900
    assert ends(flows[-1]) == (CAMERA.ip, 1025, CLOUD.ip, 49_153)


def test_a_flood_crowds_out_neither_a_live_conversation_nor_a_request_before_its_answer():
    flood = [Packet(T0 + n / 1000, udp_frame(CLOUD, 1 + n, HUB, 6000)) for n in range(9000)]
    talk = datagrams(T0, CAMERA, 5000, HUB, 7000, b"a", b"b") + datagrams(
        T0 + 8, HUB, 7000, CAMERA, 5000, b"c"
    )
    lookups = [
        packet for n in range(8) for packet in arp_lookup(T0 + n, CAMERA, Host(f"192.168.1.{100 + n}"))
    ]
    flows = flows_of(sorted(flood + talk + lookups), max_flows=512)
    assert sorted(counts(flow) for flow in flows if ends(flow)[0] != CLOUD.ip) == [*[(1, 1)] * 8, (1, 2)]


def test_a_syn_with_a_new_sequence_number_is_not_a_retry():
    _, real = flows_of(call(seq=900_000).client("S").packets + call(T0 + 5).open().ask(b"a").packets)
    assert (real["sloss"], real["synack"]) == (0, pytest.approx(0.01))


def test_silence_long_after_a_clock_step_is_still_silence():
    times = [T0, T0 - 100, T0 - 97, T0 - 94, T0 - 91, T0 + 9.5]
    assert (
        len(
            flows_of(
                [Packet(time, udp_frame(CAMERA, 5000, HUB, 6000, ident=n)) for n, time in enumerate(times)]
            )
        )
        == 2
    )
