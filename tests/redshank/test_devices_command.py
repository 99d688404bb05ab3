import csv
import json

import pytest

from redshank.synthetic.packets import Host, pcap
from tests.command import redshank
from tests.detector.builders import CLOUD, GATEWAY, START, call
from tests.lan_messages import REQUEST, asking, lease, option

CAMERA, PLC = Host("192.168.1.50", "00:40:8c:11:22:33"), Host("192.168.1.60", "00:00:bc:11:22:33")


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    packets = [
        *lease(START, GATEWAY, CAMERA),
        asking(START + 1, CAMERA, REQUEST, more=option(12, b"=1\x1b[2J")),
    ]
    packets += call(START + 5, CAMERA, CLOUD) + call(START + 9, CAMERA, PLC, 502)
    path = tmp_path_factory.mktemp("devices") / "site.pcap"
    path.write_bytes(pcap(packets))
    return path


def printed(*arguments):
    result = redshank(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def listed(*arguments):
    return [json.loads(line) for line in printed("devices", *arguments, "--format", "json").splitlines()]


def test_files_a_history_and_watch_give_the_same_list(capture, tmp_path):
    devices = listed(capture)
    assert [(each["ip"], each["mac"], each["vendor"], each["type"]) for each in devices] == [
        (GATEWAY.ip, GATEWAY.mac, None, "router"),
        (CAMERA.ip, CAMERA.mac, "Axis Communications AB", "camera"),
        (PLC.ip, PLC.mac, "Rockwell Automation", "industrial controller"),
    ]
    printed("watch", "--read", capture, "--state-dir", tmp_path / "state", "--history", tmp_path / "history")
    assert listed("--state-dir", tmp_path / "state") == devices
    # A history keeps a name's control characters as question marks.
    devices[1]["name"] = "=1?[2J"
    assert listed("--history", tmp_path / "history") == devices


def test_names_stay_text_and_the_inventory_names_a_device(capture, tmp_path):
    (tmp_path / "inventory.csv").write_text(f"ip,name,owner\n{PLC.ip},Press 2,Anna\n")
    table = printed("devices", capture, "--inventory", tmp_path / "inventory.csv")
    assert "Press 2" in table and "serves  tcp/502" in table and "\x1b" not in table
    _, camera, _ = csv.DictReader(printed("devices", capture, "--format", "csv").splitlines())
    assert (camera["name"], camera["learning"], camera["serves"]) == ("'=1\ufffd[2J", "true", "")


def test_no_device_is_an_empty_list(capture):
    assert printed("devices", capture, "--home-net", "10.0.0.0/8", "--format", "csv").count("\n") == 1


def test_it_takes_one_source(capture, tmp_path):
    result = redshank("devices", capture, "--history", tmp_path)
    assert (result.returncode, "only one of them" in result.stderr) == (2, True)
