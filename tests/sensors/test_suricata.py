"""The events here have the shape that Suricata 7 writes."""

import itertools
import json
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import redshank
from redshank.synthetic.conversations import Connection, datagrams, ping
from redshank.synthetic.packets import Host, pcap
from redshank_core.addresses import format_mac
from redshank_core.errors import InputError
from redshank_core.flows import SECOND, Missing, concat
from redshank_core.service.stop import Stop
from redshank_core.vocabulary import Proto, Service
from sensors.logs.parser import LogParser
from sensors.service.followed_log import FollowedLog
from sensors.settings import SensorSettings
from sensors.tally import Tally
from simulation import attacks
from tests.sensors.builders import CAMERA, CAMERA6, CLOUD, HUB, HUB6, T0, counts, ends, flows_of

PROTOS = {Proto.TCP: "TCP", Proto.UDP: "UDP", Proto.ICMP: "ICMP", Proto.ICMP6: "IPv6-ICMP"}
PACKETS = sorted(
    [
        *Connection(T0, CAMERA, 50_000, CLOUD, 8883).open().ask(b"x" * 3000).wait(20).close().packets,
        *Connection(T0 + 1, CAMERA6, 50_001, HUB6, 23).refused().packets,
        *Connection(T0 + 2, CAMERA, 50_002, HUB, 23).client("S").packets,
        *datagrams(T0 + 3, CAMERA, 5000, HUB, 123, b"q" * 48, b"a" * 48),
        *datagrams(T0 + 4, CAMERA6, 5000, HUB6, 9, b"q" * 48),
        *ping(T0 + 5, CAMERA, HUB),
        *ping(T0 + 6, CAMERA6, HUB6),
    ]
)
FLOWS = flows_of(PACKETS)
SAME = "start end src_hi src_lo dst_hi dst_lo sport dport proto spkts dpkts sbytes dbytes state service"
SAME += " src_flags dst_flags src_mac dst_mac icmp_type"
ALERT = {"event_type": "alert", "flow": {"pkts_toserver": 1}, "payload_printable": '"event_type":"flow"'}
OTHERS = [{"event_type": "stats", "stats": {"flow": {"tcp": 1}}}, ALERT, {"event_type": "dns", "proto": 7}]


def stamp(time, minutes):
    zone = timezone(timedelta(minutes=minutes))
    moment = datetime.fromtimestamp(time // SECOND, zone).replace(microsecond=time % SECOND // 1000)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f%z")


def event(flow, kind, minutes, back=False):
    src, sport, dst, dport = ends(flow)
    sides = [("src", src, sport, flow["src_mac"]), ("dest", dst, dport, flow["dst_mac"])]
    found = {"timestamp": stamp(int(flow["end"]) + 60 * SECOND, minutes), "event_type": kind, "ether": {}}
    for name, (_, address, port, mac) in zip(("src", "dest"), sides[:: -1 if back else 1], strict=True):
        found |= {f"{name}_ip": address} | ({f"{name}_port": port} if flow["proto"] in (6, 17) else {})
        found["ether"][f"{name}_macs"] = [format_mac(mac)]
    if flow["proto"] in (Proto.ICMP, Proto.ICMP6):
        found |= {"icmp_type": dport if back else sport, "icmp_code": 0}
    return found | {
        "proto": PROTOS[flow["proto"]],
        kind: {end: stamp(int(flow[end]), minutes) for end in ("start", "end")},
    }


def events(flow, kinds=("flow",), minutes=0):
    packets = counts(flow)
    sizes = [int(flow[name]) + 14 * count for name, count in zip(("sbytes", "dbytes"), packets, strict=True)]
    flags = [f"{flow[name] | 0x40 * bool(flow[name]):02x}" for name in ("src_flags", "dst_flags")]
    for kind, side in itertools.product(kinds, range(2)):
        if side and (kind == "flow" or packets[1] == 0):
            continue
        found = event(flow, kind, minutes, back=side == 1)
        if kind == "netflow":
            found[kind] |= {"pkts": packets[side], "bytes": sizes[side]}
            tcp = {"tcp_flags": flags[side]}
        else:
            found[kind] |= {"pkts_toserver": packets[0], "pkts_toclient": packets[1]}
            found[kind] |= {"bytes_toserver": sizes[0], "bytes_toclient": sizes[1]}
            tcp = {"tcp_flags": "ff", "tcp_flags_ts": flags[0], "tcp_flags_tc": flags[1]}
        yield found | ({"tcp": tcp} if flow["proto"] == Proto.TCP else {})


def lines(found):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in found).encode()


def eve(flows=FLOWS, kinds=("flow",)):
    """The offset changes within the file, as it does twice a year."""
    offsets = (-420, 330, 0)
    return lines(
        each for n, flow in enumerate(flows) for each in (OTHERS[n % 3], *events(flow, kinds, offsets[n % 3]))
    )


def facts(flows):
    return sorted(flows[SAME.split()].tolist())


@pytest.mark.parametrize("kinds", [["flow"], ["netflow"], ["flow", "netflow"], ["netflow", "flow"]], ids=str)
def test_the_events_give_the_flows_of_the_capture(replay, kinds):
    source, flows = replay(eve(kinds=kinds))
    assert facts(flows) == facts(FLOWS)
    assert (source.tally.flows, source.tally.skipped, source.problems.warnings) == (
        7,
        {"other events": 7},
        [],
    )
    lacking = Missing.PAYLOAD | Missing.TTL | Missing.HANDSHAKE | Missing.APPLICATION
    assert (flows["missing"] & (lacking | Missing.TCP_FLAGS) == lacking).all()


def test_flow_and_netflow_events_in_two_files_count_once(replay):
    assert facts(replay(eve(kinds=["netflow"]), eve())[1]) == facts(FLOWS)


def changed(replay, **fields):
    (flow,) = replay(lines([next(events(FLOWS[0])) | fields]))[1]
    return flow


@pytest.mark.parametrize(("vlan", "tags"), [([20], 1), ([10, 20], 2), (20, 1)])
def test_the_inner_vlan_is_read_and_tags_are_no_part_of_the_bytes(replay, vlan, tags):
    flow = changed(replay, vlan=vlan)
    assert (flow["vlan"], flow["sbytes"]) == (20, FLOWS[0]["sbytes"] - 4 * tags * flow["spkts"])


def test_protocols_and_services_have_suricatas_names(replay):
    assert [changed(replay, proto=name)["proto"] for name in ("GRE", "SCTP", "253", "047")] == [
        47,
        132,
        253,
        47,
    ]
    assert changed(replay, app_proto="tls")["service"] == Service.SSL
    assert changed(replay, app_proto="failed")["service"] == FLOWS[0]["service"]


def test_a_connection_seen_midway_has_no_flags_and_its_ports_decide(replay):
    flow = changed(replay, src_port=443, dest_port=50_000, tcp={"tcp_flags_ts": "00", "tcp_flags_tc": "00"})
    assert (ends(flow), flow["missing"] & Missing.TCP_FLAGS) == ((CLOUD.ip, 50_000, CAMERA.ip, 443), 256)


def test_a_lone_packet_from_a_port_that_serves_is_an_answer(replay):
    served = flows_of(Connection(T0 + 9, CLOUD, 2000, CAMERA, 19_604).open().packets)
    lone = flows_of(Connection(T0 + 5, CAMERA, 19_604, HUB, 2001).client("S").packets)
    lone["src_flags"] = 0
    flow = replay(eve(concat([served, lone])))[1][0]
    assert (ends(flow), counts(flow)) == ((HUB.ip, 2001, CAMERA.ip, 19_604), (0, 1))


@pytest.mark.parametrize("torn", [slice(30), slice(30, -1), slice(-40)], ids=str)
def test_a_torn_line_is_named_and_the_rest_are_read(replay, torn):
    source, flows = replay(lines(events(FLOWS[0]))[torn] + b"\n" + eve())
    assert (len(flows), source.tally.skipped["unreadable"]) == (7, 1)
    assert "the first at line 1" in source.problems.warnings[0]


def test_a_log_without_flow_events_is_no_all_clear(replay):
    with pytest.raises(InputError, match="holds no flow events"):
        replay(lines(OTHERS * 300))


@settings(max_examples=15)
@given(st.integers(20, 900))
def test_flows_do_not_depend_on_how_the_text_arrives(size):
    parser, data = LogParser(Tally()), eve()
    parts = [flows for at in range(0, len(data), size) for flows in parser.feed(data[at : at + size])]
    assert facts(concat(parts)) == facts(FLOWS)


def test_attacks_give_the_incidents_of_the_capture(tmp_path):
    packets = attacks.scan(T0, Host("192.168.1.66"), [HUB], range(1, 400))
    packets += attacks.guessing(T0 + 100, Host("192.168.1.67"), CAMERA, "ssh")
    (tmp_path / "a.pcap").write_bytes(pcap(sorted(packets)))
    (tmp_path / "eve.json").write_bytes(eve(flows_of(sorted(packets)), ["flow", "netflow"]))
    ours, theirs = (
        [(each.kind, each.src_ip, each.dest_ip) for each in redshank.scan(tmp_path / name)]
        for name in ("a.pcap", "eve.json")
    )
    assert theirs == ours
    assert [kind for kind, _, _ in ours] == ["scan", "brute_force"]


def test_a_followed_log_counts_each_flow_once(tmp_path):
    path, stop = tmp_path / "eve.json", Stop()
    path.touch()
    source = FollowedLog(path, SensorSettings(state_dir=tmp_path / "state"), stop)
    written = iter([eve(kinds=["flow", "netflow"]), b"", b"", eve(kinds=["netflow"]), b"", b""])
    parts = []
    for batch in source.batches():
        parts.append(batch.flows)
        if (text := next(written, None)) is None:
            stop.request()
        with path.open("ab") as file:
            file.write(text or b"")
    source.close()
    assert facts(concat(parts)) == facts(FLOWS)
    assert np.all(np.diff(concat(parts)["released"]) >= 0)
