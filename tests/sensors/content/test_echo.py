import random
import shutil
import struct
import subprocess

import pytest

from redshank.synthetic.packets import pcap
from redshank_core.fact_codes import Protocol
from tests.dns_messages import echo
from tests.sensors.builders import CAMERA, CAMERA6, CLOUD, HUB6, T0, read_paths
from tests.sensors.content.builders import one_inspected


def pinged(requests, replies=None, ends=(CAMERA, CLOUD)):
    """The flow's odd echoes, new bytes and altered replies."""
    pairs = enumerate(zip(requests, replies or [True] * len(requests), strict=True))
    flow = one_inspected([packet for n, pair in pairs for packet in echo(T0 + n, *ends, *pair, sequence=n)])
    assert flow["protocol"] == Protocol.ECHO
    return flow["odd_echoes"], flow["new_echo_bytes"], flow["altered_echoes"]


def stamp(number):
    return struct.pack("<QQ", int(T0) + number, 271_828 * number % 10**6)


FILLERS = {
    "Linux": lambda n: stamp(n) + bytes(range(16, 56)),
    "Linux, large": lambda n: stamp(n) + bytes(at & 0xFF for at in range(16, 1400)),
    "Linux with a pattern": lambda n: stamp(n) + b"\xde\xad\xbe\xef" * 10,
    "BSD": lambda n: stamp(n)[4:12] + bytes(range(8, 56)),
    "Windows": lambda n: (b"abcdefghijklmnopqrstuvw" * 50)[: 32 + 200 * n],
    "BusyBox": lambda n: stamp(n)[8:12] + bytes(52),
    "Cisco": lambda n: stamp(n)[4:12] + b"\xab\xcd" * 32,
    "a stamp and an id": lambda n: stamp(n)[:8] + random.Random(n).randbytes(16),
    "zeros": lambda n: bytes(56),
}


@pytest.mark.parametrize("name", FILLERS)
def test_fillers_are_not_odd(name):
    assert pinged([FILLERS[name](n) for n in range(5)]) == (0, 0, 0)


def test_a_steady_sentence_is_new_once():
    odd, new, _ = pinged([stamp(n) + b"Is anybody there? Monitor 4" for n in range(5)])
    assert odd == 10
    assert 20 < new <= 27


@pytest.mark.parametrize("ends", [(CAMERA, CLOUD), (CAMERA6, HUB6)])
def test_carried_data_is_new_and_its_reflection_is_not(ends):
    rng = random.Random(1)
    odd, new, altered = pinged([rng.randbytes(216) for _ in range(5)], ends=ends)
    assert (odd, altered) == (10, 0)
    assert 950 < new <= 1000


def test_a_pattern_that_keeps_changing_carries_data():
    rng = random.Random(2)
    assert pinged([stamp(n) + (rng.randbytes(16) * 3)[:40] for n in range(5)]) == (8, 64, 0)


def test_replies_with_other_data_are_altered():
    assert pinged([bytes(8)] * 2, [b"whoami\n", b"uname -a\n"]) == (2, 16, 2)


def test_a_reply_that_is_cut_short_is_not_altered():
    request = FILLERS["Linux, large"](1)
    assert pinged([request], [request[:68]]) == (0, 0, 0)


def test_a_capture_may_begin_with_a_ping(tmp_path):
    (tmp_path / "ping.pcap").write_bytes(pcap(echo(T0, CAMERA, CLOUD, b"whoami\n", b"operator\n")))
    _, flows = read_paths(tmp_path / "ping.pcap")
    assert flows["altered_echoes"].tolist() == [1]


def test_a_word_in_a_field_of_zeros_is_odd():
    odd, new, _ = pinged([word.ljust(300, b"\0") for word in (b"shell", b"reboot")])
    assert odd == 4
    assert 10 <= new <= 14


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize(
    "name", ["acandeias-intrusiondetection/ptunnel-ssh", "mmguero-dev-malcolm-pcap/pingback"]
)
def test_odd_and_altered_echoes_are_those_that_tshark_shows(data, name):
    path = data / "corpus" / "attack" / f"{name}.pcap"
    command = ["tshark", "-nr", path, "-Y", "icmp.type in {0, 8}", "-Tfields", "-eicmp.type", "-edata.data"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    echoes = [line.split("\t") for line in shown.splitlines()]
    # An acknowledgement of ptunnel's is a short header, which passes for a timestamp and an id.
    echoes = [(kind, content) for kind, content in echoes if len(bytes.fromhex(content)) > 32]
    asked = {content for kind, content in echoes if kind == "8"}
    _, flows = read_paths(path)
    assert flows["altered_echoes"].sum() == sum(content not in asked for _, content in echoes)
    assert 0.8 * len(echoes) <= flows["odd_echoes"].sum() <= len(shown.splitlines())
