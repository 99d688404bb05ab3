import pytest

from redshank.synthetic.conversations import datagrams
from redshank_core.fact_codes import Body, Protocol
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import inspected, one_inspected
from tests.terminals import elf, tftp

FACTS = ["protocol", "sport", "gets", "puts", "request_bodies", "response_bodies"]


@pytest.mark.parametrize("block", [512, 1400])
@pytest.mark.parametrize(
    ("file", "body"), [(elf(), Body.ELF), (b"#!/bin/sh\n", Body.SCRIPT)], ids=["elf", "sh"]
)
def test_a_transfer_from_a_new_port_is_the_clients(block, file, body):
    flows = inspected(tftp(T0, CAMERA, HUB, file, block))
    assert flows[FACTS].tolist() == [
        (Protocol.TFTP, 40_069, 1, 0, 0, 0),
        (Protocol.TFTP, 40_069, 0, 0, 0, body),
    ]


def test_a_written_file_is_a_request_body():
    flows = inspected(tftp(T0, CAMERA, HUB, elf(), write=True))
    assert flows[FACTS].tolist()[1] == (Protocol.TFTP, 40_069, 0, 0, Body.ELF, 0)
    assert flows["puts"].tolist() == [1, 0]


def test_a_full_first_block_needs_no_request():
    assert one_inspected(tftp(T0, CAMERA, HUB, elf())[1:])["response_bodies"] == Body.ELF


@pytest.mark.parametrize("data", [b"\0\1\0\0octet\0", b"\0\3\0\1short", b"\0\1name\0binary\0", b"\0\1name"])
def test_other_datagrams_are_not_tftp(data):
    assert one_inspected(datagrams(T0, CAMERA, 40_000, HUB, 69, data))["protocol"] == Protocol.NONE
