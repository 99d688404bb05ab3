import csv
import gzip
import json

import pytest

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Host, Packet, pcap, udp_frame
from redshank.synthetic.payloads import dns_query, dns_reply
from tests.command import redshank
from tests.sensors.builders import CAMERA, CLOUD, HUB, T0, zeek_row, zeek_tsv
from tests.sensors.content.hellos import JA4, NAME, client_hello, records

CAPTURE = pcap(
    datagrams(T0, CAMERA, 40_000, HUB, 53, dns_query(NAME), dns_reply(NAME, CLOUD))
    + Connection(T0 + 1, CAMERA, 40_001, CLOUD, 443).open().ask(records(client_hello())).close().packets
    + Connection(T0 + 2, HUB, 40_002, CAMERA, 9000).open().ask(b"open sesame\n").close().packets
)
PATTERN = '[[pattern]]\nid = "sesame"\nmeaning = "A magic word"\nregex = "open ses+ame"\nmatches = ["{}"]\n'


def lines(result):
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_filters_choose_flows_and_the_closing_line_counts_them():
    filters = ("--name", "Vendor.Example.", "--host", CAMERA.ip, "--since", "2023-11-14", "--until", "now")
    result = redshank("flows", "-", "--format", "json", *filters, stdin=CAPTURE)
    lookup, call = lines(result)
    assert (lookup["dest_port"], lookup["questions"], lookup["answers"]) == (53, [NAME], [CLOUD.ip])
    assert (call["dest_ip"], call["name"], call["identity"]) == (CLOUD.ip, NAME, JA4)
    assert result.stderr.endswith("3 flows, 2 shown; nothing skipped.\n")


def test_the_output_files_ending_picks_the_format_and_patterns_add_to_the_settings(tmp_path):
    (tmp_path / "own.toml").write_text(PATTERN.format("open sesame"))
    (tmp_path / "more.toml").write_text(PATTERN.format("open sesame").replace('"sesame"', '"again"'))
    (tmp_path / "redshank.toml").write_text(f'[sensor]\npatterns = ["{tmp_path / "own.toml"}"]')
    flags = ("--config", tmp_path / "redshank.toml", "--patterns", tmp_path / "more.toml", "--port", 9000)
    assert redshank("flows", "-", *flags, "-o", tmp_path / "flows.csv.gz", stdin=CAPTURE).stdout == ""
    with gzip.open(tmp_path / "flows.csv.gz", "rt") as stream:
        assert [row["src_patterns"] for row in csv.DictReader(stream)] == ["sesame|again"]


def test_the_home_networks_decide_which_tunnels_are_opened_as_in_scan():
    inner = udp_frame(Host("198.51.100.1"), 40_000, Host("198.51.100.2"), 5000, b"x")
    capture = pcap([Packet(T0, udp_frame(CAMERA, 50_000, CLOUD, 4789, b"\x08" + bytes(7) + inner))])
    (closed,) = lines(redshank("flows", "-", "--format", "json", stdin=capture))
    (opened,) = lines(
        redshank("flows", "-", "--format", "json", "--home-net", "198.51.100.0/24", stdin=capture)
    )
    assert (closed["src_ip"], opened["src_ip"]) == (CAMERA.ip, "198.51.100.1")


def test_a_name_is_not_looked_for_where_names_are_off(tmp_path):
    (path := tmp_path / "redshank.toml").write_text("[sensor]\nnames = false")
    result = redshank("flows", "-", "--config", path, "--name", NAME, stdin=CAPTURE)
    assert (result.returncode, "sensor.names" in result.stderr) == (2, True)


def test_a_flow_log_lacks_what_only_packets_tell():
    (flow,) = lines(redshank("flows", "-", "--format", "json", stdin=zeek_tsv([zeek_row(T0)]).encode()))
    assert (flow["name"], flow["questions"], "shape" in flow["missing"]) == (None, [], True)


@pytest.mark.parametrize("command", [("flows", "-"), ("scan", "-"), ("sensor", "--read", "-")])
def test_a_bad_pattern_file_stops_a_command_before_it_starts(tmp_path, command):
    (path := tmp_path / "own.toml").write_text(PATTERN.format("open barley"))
    result = redshank(*command, "--patterns", path, stdin=CAPTURE)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == f"redshank: {path}: pattern sesame: it does not match its example 'open barley'\n"
