import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redshank_core.flows import SECOND, Missing, Trait, concat
from redshank_core.vocabulary import FlowState, Service
from sensors.netflow.messages import MAX_EXPORTERS, MAX_TEMPLATES, ExportReader
from sensors.netflow.pairing import WAIT, Pairing
from sensors.tally import Tally
from tests.sensors.builders import CAMERA, CAMERA6, CLOUD, HUB6, T0, counts, ends

NOW = int(T0)
PUBLIC = bytes([198, 51, 100, 1])
SYN, SYN_ACK, WHOLE = 0x02, 0x12, 0x1B


def number(value, size):
    return value.to_bytes(size, "big")


def record(src=CAMERA, sport=50_000, dst=CLOUD, dport=443, flags=WHOLE, start=0, proto=6, packets=5):
    """By element number. Times are milliseconds of an uptime that is 100,000 at NOW."""
    v6 = ":" in src.ip
    return {
        **{
            27 if v6 else 8: src.address,
            28 if v6 else 12: dst.address,
            7: number(sport, 2),
            11: number(dport, 2),
        },
        **{4: number(proto, 1), 6: number(flags, 1), 2: number(packets, 4), 1: number(100 * packets, 3)},
        **{22: number(90_000 + start, 4), 21: number(91_000, 4)},
    }


def flow_set(identifier, body):
    return struct.pack("!HH", identifier, 4 + len(body)) + body


def export(version, *records, template=256, domain=0, described=True):
    def specifier(element, value):
        if element > 0xFFFF:
            return struct.pack("!HHI", 0x8000 | element & 0xFFFF, len(value), 29305)
        return struct.pack("!HH", element, 0xFFFF if element == 82 else len(value))

    fields = b"".join(specifier(*field) for field in records[0].items())
    sets = flow_set(2 * (version == 10), struct.pack("!HH", template, len(records[0])) + fields) * described
    sets += flow_set(template, b"".join(b"".join(each.values()) for each in records) + b"\0\0")
    if version == 9:
        return struct.pack("!HHIIII", 9, len(records), 100_000, NOW, 1, domain) + sets
    return struct.pack("!HHIII", 10, 16 + len(sets), NOW, 1, domain) + sets


def collect(*datagrams, tally=None):
    reader, pairing = ExportReader(tally or Tally()), Pairing()
    for datagram in datagrams:
        reader.add("10.0.0.1", datagram)
    return concat([pairing.add(reader.take(), 0), pairing.finish()])


REPLY = record(CLOUD, 443, CAMERA, 50_000, start=20, packets=4)


@pytest.mark.parametrize(
    "records", [(record(), REPLY), (REPLY, record()), (REPLY | {22: record()[22]}, record())]
)
def test_the_two_directions_become_one_flow_from_the_client(records):
    (flow,) = collect(export(9, *records))
    assert (ends(flow), counts(flow), flow["dbytes"]) == ((CAMERA.ip, 50_000, CLOUD.ip, 443), (5, 4), 400)
    assert (flow["start"], flow["end"]) == ((NOW - 10) * SECOND, (NOW - 9) * SECOND)
    assert (flow["state"], flow["service"]) == (FlowState.FIN, Service.SSL)
    assert flow["missing"] & Missing.TTL


def test_a_record_waits_for_its_other_direction_but_not_for_ever():
    reader, pairing = ExportReader(Tally()), Pairing()
    released = []
    for now, records in ((0, [record(), record(dport=23, flags=SYN)]), (WAIT // 2, [REPLY]), (WAIT, [])):
        for each in records:
            reader.add("10.0.0.1", export(9, each))
        released.append([(counts(flow), flow["state"]) for flow in pairing.add(reader.take(), now)])
    assert released == [[], [((5, 4), FlowState.FIN)], [((5, 0), FlowState.REQ)]]


def test_a_half_open_connection_and_a_ping_pair_up():
    syn, syn_ack = record(flags=SYN, dport=40_000), record(CLOUD, 40_000, CAMERA, 50_000, SYN_ACK)
    request, reply = record(sport=0, dport=8 << 8, proto=1), record(CLOUD, 0, CAMERA, 0, proto=1, packets=3)
    flows = collect(export(9, syn_ack, reply, syn, request))
    assert sorted((ends(flow), counts(flow), flow["state"]) for flow in flows) == [
        ((CAMERA.ip, 8, CLOUD.ip, 0), (5, 3), FlowState.CON),
        ((CAMERA.ip, 50_000, CLOUD.ip, 40_000), (5, 5), FlowState.ACC),
    ]


def test_nat_fields_give_the_devices_own_address_both_ways():
    outbound = record() | {225: PUBLIC, 227: number(61_000, 2), 226: CLOUD.address, 228: number(443, 2)}
    inbound = (
        outbound | REPLY | {12: PUBLIC, 11: number(61_000, 2), 226: CAMERA.address, 228: number(50_000, 2)}
    )
    (flow,) = collect(export(9, outbound, inbound))
    assert (ends(flow), counts(flow)) == ((CAMERA.ip, 50_000, CLOUD.ip, 443), (5, 4))


def test_ipfix_with_ipv6_reverse_counts_absolute_times_and_a_variable_field():
    times = {152: number(NOW * 1000 - 1500, 8), 153: number(NOW * 1000, 8)}
    fields = {82: b"\x04eth0"} | record(CAMERA6, dst=HUB6, flags=0x18) | times
    (flow,) = collect(export(10, fields | {0x10002: number(7, 8), 0x10006: b"\0\x10"}))
    assert (ends(flow), counts(flow)) == ((CAMERA6.ip, 50_000, HUB6.ip, 443), (5, 7))
    assert (flow["end"] - flow["start"], flow["traits"] & Trait.CONTINUES) == (1.5 * SECOND, Trait.CONTINUES)


def test_sampling_comes_from_the_exporters_options():
    options = flow_set(1, struct.pack("!7H", 300, 4, 4, 1, 4, 34, 4)) + flow_set(
        300, struct.pack("!II", 1, 128)
    )
    (flow,) = collect(export(9, record())[:20] + options, export(9, record()))
    assert (flow["sampling"], flow["spkts"]) == (128, 5)


def test_templates_and_exporters_are_bounded_and_what_cannot_be_read_is_counted():
    tally = Tally()
    floods = (
        [export(9, record(), template=257 + n) for n in range(MAX_TEMPLATES)],
        [export(9, record(), domain=1 + n) for n in range(MAX_EXPORTERS)],
    )
    for flood in floods:
        collect(export(9, record()), *flood, export(9, record(), described=False), tally=tally)
    collect(
        b"GET / HTTP/1.1", export(9, record())[:-9], export(9, dict.fromkeys(range(300), b"x")), tally=tally
    )
    assert tally.skipped == {
        "set before its template": 2,
        "neither NetFlow v5, v9 nor IPFIX": 1,
        "malformed export": 1,
        "template with too many fields": 1,
    }


@given(st.sampled_from([9, 10]), st.lists(st.tuples(st.integers(0, 120), st.integers(0, 255)), max_size=6))
def test_a_mangled_export_gives_sane_flows_or_none(version, edits):
    mangled = bytearray(export(version, record(), REPLY))
    for at, value in edits:
        mangled[at] = value
    flows = collect(bytes(mangled))
    assert np.all((flows["start"] >= 0) & (flows["start"] <= flows["end"]) & (flows["spkts"] >= 0))


def test_a_header_cut_to_the_second_does_not_put_the_reply_first():
    def sent_at(uptime, seconds, fields):
        datagram = export(9, fields)
        return datagram[:4] + struct.pack("!II", uptime, seconds) + datagram[12:]

    request, reply = record(sport=1025, dport=40_000), record(CLOUD, 40_000, CAMERA, 1025, start=20)
    (flow,) = collect(sent_at(100_000, NOW, request), sent_at(100_900, NOW, reply))
    assert ends(flow)[0] == CAMERA.ip


def test_a_datagram_of_countless_sets_is_refused():
    tally = Tally()
    collect(export(9, record()) + flow_set(256, b"") * 15_000, tally=tally)
    assert tally.skipped == {"export with too many sets": 1}


def test_fields_of_no_length_and_a_datagrams_padding_change_nothing():
    tally = Tally()
    flows = collect(export(9, {95: b""} | record()) + bytes(40), tally=tally)
    assert (flows.tolist(), tally.skipped) == (collect(export(9, record())).tolist(), {})


def test_random_sampling_is_read_from_its_size_and_population():
    assert collect(export(10, record() | {309: b"\2", 310: number(2000, 4)}))["sampling"].tolist() == [1000]


def test_a_firewalls_event_is_no_flow_and_its_bytes_alone_show_an_answer():
    tally, event = Tally(), {element: value for element, value in record().items() if element not in (1, 2)}
    teardown = event | {231: number(300, 4), 232: number(4000, 4)}
    (flow,) = collect(export(9, event), export(9, teardown, template=257), tally=tally)
    assert (counts(flow), tally.skipped) == ((1, 3), {"record without counts": 1})


def without(fields, *elements):
    return {element: value for element, value in fields.items() if element not in elements}


def totals(packets, until, **fields):
    return without(record(**fields), 1, 2) | {
        86: number(packets, 8),
        85: number(100 * packets, 8),
        21: number(until, 4),
    }


@pytest.mark.parametrize(
    ("version", "forth", "back", "expected"),
    [
        (9, 10, 20, (10, 20)),
        (9, 10, 10, (10, 0)),
        (9, 10, 0, (10, 0)),
        (9, 0, 20, (20, 0)),
        (10, 10, 9, (10, 0)),
    ],
    ids=["the way back", "repeated", "unanswered", "egress only", "ipfix"],
)
def test_the_out_counts_of_version_9_are_the_way_back_unless_they_repeat(version, forth, back, expected):
    (flow,) = collect(
        export(version, record(packets=forth) | {24: number(back, 4), 23: number(100 * back, 4)})
    )
    assert (counts(flow), flow["dbytes"]) == (expected, 100 * expected[1])


def test_running_totals_count_each_packet_once():
    flows = collect(*(export(10, totals(100 * n, 90_000 + 2000 * n)) for n in (1, 2, 4, 3, 4, 5)))
    assert (flows["spkts"].tolist(), flows["sbytes"].sum()) == ([100, 100, 200, 100], 50_000)
    assert (flows["traits"] & Trait.CONTINUES).tolist() == [0, 1, 1, 1]


def test_running_totals_are_remembered_between_rounds_and_for_both_directions():
    reader, taken = ExportReader(Tally()), []
    for n in (1, 2, 3):
        reader.add("10.0.0.1", export(10, totals(100 * n, 90_000 + n) | {0x10000 + 86: number(n * n, 8)}))
        taken += map(counts, reader.take())
    assert taken == [(100, 1), (100, 3), (100, 5)]


def test_totals_begin_again_with_a_new_flow_and_give_way_to_deltas():
    flows = collect(export(10, totals(100, 91_000), totals(150, 96_000, start=5000)))
    assert flows["spkts"].tolist() == [100, 150]
    both = [totals(total, 91_000) | record(packets=delta) for total, delta in ((5, 5), (5, 0), (12, 7))]
    assert collect(export(10, *both))["spkts"].tolist() == [5, 7]


def seen(direction, start=0, **fields):
    return record(start=start, **fields) | {61: number(direction, 1), 21: number(91_000 + start, 4)}


@pytest.mark.parametrize("version", [9, 10])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 0, 2, 3), (0, 2, 1, 3), (0, 3, 1, 2)])
def test_a_flow_exported_at_ingress_and_at_egress_counts_once(version, order):
    tally, records = Tally(), [seen(0), seen(1, 3), seen(0, 5000), seen(1, 5003)]
    flows = collect(*(export(version, records[index]) for index in order), tally=tally)
    assert (flows["spkts"].sum(), tally.skipped) == (10, {"exported twice": 2})


def test_a_flow_seen_only_at_egress_counts():
    answer = seen(1, 20, src=CLOUD, sport=443, dst=CAMERA, dport=50_000)
    assert [counts(flow) for flow in collect(export(9, seen(0), answer, seen(1, dport=53)))] == [
        (5, 5),
        (5, 0),
    ]


def test_without_a_direction_equal_records_that_name_interfaces_count_once():
    interfaces = {10: number(1, 2), 14: number(2, 2)}
    records = [record() | interfaces, record(start=2) | interfaces, record(start=600) | interfaces]
    assert collect(export(9, *records))["spkts"].sum() == 10


def test_a_record_with_zero_counts_is_no_flow():
    tally = Tally()
    firewall = without(record(), 1, 2) | {231: bytes(4), 232: bytes(4)}
    assert len(collect(export(10, record(packets=0)), export(9, firewall), tally=tally)) == 0
    assert tally.skipped == {"record without counts": 2}


@pytest.mark.parametrize(
    "template",
    [
        flow_set(2, struct.pack("!4H", 300, 1, 82, 0xFFFF)),
        flow_set(3, struct.pack("!5H", 300, 1, 1, 82, 0xFFFF)),
    ],
)
def test_a_template_of_only_variable_fields_costs_no_other_record(template):
    sets = template + flow_set(300, b"\x04eth0") + export(10, record())[16:]
    assert len(collect(struct.pack("!HHIII", 10, 16 + len(sets), NOW, 1, 0) + sets)) == 1


@pytest.mark.parametrize("version", [9, 10])
def test_two_exporters_on_one_host_keep_their_own_templates(version):
    reader, layouts = ExportReader(Tally()), (record(), dict(reversed(record().items())))
    for described in (True, False):
        for port, fields in enumerate(layouts, 40_000):
            reader.add("10.0.0.1", export(version, fields, described=described), port)
    assert [ends(flow) for flow in reader.take()] == [(CAMERA.ip, 50_000, CLOUD.ip, 443)] * 4


@pytest.mark.parametrize(("version", "flows"), [(9, 2), (10, 1)])
def test_only_version_9_may_change_its_port_between_template_and_data(version, flows):
    reader = ExportReader(Tally())
    reader.add("10.0.0.1", export(version, record()), 40_000)
    reader.add("10.0.0.1", export(version, record(), described=False), 40_001)
    assert len(reader.take()) == flows
