"""Telnet, FTP and TFTP on real captures, with tshark as the reference."""

import shutil
import subprocess

import pytest

from redshank_core.fact_codes import Body, Protocol
from tests.conftest import ROOT
from tests.sensors.builders import read_paths

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")


def shown(path, field):
    command = [
        "tshark",
        "-nr",
        path,
        "-Y",
        f"{field} && !tcp.analysis.retransmission",
        "-Tfields",
        "-e",
        field,
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize("name", ["formats/ftp-login.pcap", "corpus/attack/zeek/ftp-bruteforce.pcap"])
def test_ftp(data, name):
    _, flows = read_paths(data / name)
    codes = shown(data / name, "ftp.response.code")
    assert flows["logins"].sum() == shown(data / name, "ftp.request.command").count("PASS") > 0
    assert flows["refused_logins"].sum() == codes.count("530")
    assert flows["accepted_logins"].sum() == ("230" in codes)


@pytest.mark.parametrize("name", ["formats/telnet.pcap", "corpus/benign/packetlife/cm4116_telnet.cap"])
def test_telnet(data, name):
    _, flows = read_paths(data / name)
    prompts = sum(line.startswith("Password:") for line in shown(data / name, "telnet.data"))
    assert flows["logins"].sum() == flows["accepted_logins"].sum() == prompts == 1


def test_tftp():
    path = ROOT / "tests" / "recorded" / "download" / "fetch-tftp.pcap.gz"
    _, flows = read_paths(path)
    opcodes, ours = shown(path, "tftp.opcode"), flows[flows["protocol"] == Protocol.TFTP]
    assert (ours["spkts"] + ours["dpkts"]).sum() == len(opcodes)
    assert ours["gets"].sum() == opcodes.count("1") == (ours["response_bodies"] == Body.ELF).sum()
