"""What holds for the readers of all control protocols."""

import random
import shutil
import subprocess

import pytest

from redshank.synthetic.conversations import Connection, datagrams
from redshank_core.fact_codes import Protocol
from redshank_core.flows import concat
from sensors.replay import Replay
from sensors.settings import SensorSettings
from tests import control_messages as m
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import inspected
from tests.sensors.content.operations import counted, session

# A port, what opens a conversation, and a write.
STREAMS = {
    Protocol.MODBUS: (502, m.modbus(3, b"\0\0\0\1"), m.MODBUS_WRITE),
    Protocol.S7: (102, m.s7_connect(), m.S7_WRITE),
    Protocol.DNP3: (20000, m.dnp3(None), m.dnp3(2, b"\x32\1\7\1" + bytes(30))),
    Protocol.IEC104: (2404, m.IEC104_START, m.iec104(48, element=bytes(3))),
    Protocol.ENIP: (44818, m.enip(0x65, b"\1\0\0\0"), m.enip_message(m.cip(0x4D))),
    Protocol.MQTT: (1883, m.mqtt_connect(), m.mqtt_publish()),
}


@pytest.mark.parametrize("protocol", STREAMS)
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_messages_are_read_on_any_port_however_they_are_cut(protocol, size):
    _, opening, write = STREAMS[protocol]
    pieces = (part[at : at + size] for part in (opening, write * 3) for at in range(0, len(part), size))
    assert counted(session(*pieces), ["protocol", "writes", "malformed"]) == {
        "protocol": protocol,
        "writes": 3,
    }


@pytest.mark.parametrize("protocol", STREAMS)
def test_lost_bytes_make_nothing_malformed(protocol):
    port, opening, write = STREAMS[protocol]
    talk = Connection(T0, CAMERA, 40_000, HUB, port).open().ask(opening).client("PA", write[:5])
    del talk.packets[-1]
    talk.ask(write[5:]).wait(5).ask(write).ask(write)
    assert counted(talk.packets, ["writes", "malformed"]) == {"writes": 2}


@pytest.mark.parametrize("protocol", STREAMS)
def test_a_stream_may_begin_midway_and_in_one_direction(protocol):
    port, _, write = STREAMS[protocol]
    talk = Connection(T0, CAMERA, 40_000, HUB, port).client("PA", write).client("PA", write)
    assert counted(talk.packets) == {"writes": 2}


def test_random_bytes_pass_for_none_of_them():
    rng, packets = random.Random(1), []
    for n in range(1500):
        noise = rng.randbytes(rng.randrange(4, 200))
        packets += datagrams(T0 + n / 100, CAMERA, 30_000 + n, HUB, 9000, noise)
        packets += Connection(T0 + n / 100, CAMERA, 30_000 + n, HUB, 9000).client("PA", noise).packets
    protocols = inspected(packets)["protocol"]
    assert not ((protocols >= Protocol.MODBUS) & (protocols <= Protocol.COAP)).any()


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize(
    ("protocol", "name", "requests", "field", "codes"),
    [
        (
            Protocol.MODBUS,
            "plant1/plant1_modbustcp.pcap",
            "tcp.dstport == 502",
            "modbus.func_code",
            {"reads": (1, 2, 3, 4), "writes": (5, 6, 15, 16)},
        ),
        (
            Protocol.S7,
            "iti/s7comm_downloading_block_db1.pcap",
            "s7comm.header.rosctr == 1",
            "s7comm.param.func",
            {"programs": (0x1A,), "controls": (0x28,)},
        ),
        (Protocol.DNP3, "iti/dnp3_select_operate.pcap", "dnp3", "dnp3.al.func", {"controls": (3, 4)}),
        (
            Protocol.IEC104,
            "iti/090813_diverse.pcap",
            "iec60870_asdu.causetx == 6",
            "iec60870_asdu.typeid",
            {"reads": (100,), "controls": (45, 46, 58, 59), "writes": (48, 50, 61, 63)},
        ),
        (
            Protocol.BACNET,
            "kargs/plugfest-2011-siemens-1.pcap",
            "bacapp.type == 0",
            "bacapp.confirmed_service",
            {"writes": (15, 16), "controls": (17, 20)},
        ),
        (
            Protocol.ENIP,
            "icsnpp/enip_cip_example.pcap",
            "tcp.dstport == 44818",
            "cip.sc",
            {"writes": (0x04,)},
        ),
        (
            Protocol.MQTT,
            "arkime/mqtt_big.pcap",
            "tcp.dstport == 1883",
            "mqtt.msgtype",
            {"writes": (3,), "logins": (1,)},
        ),
        (Protocol.COAP, "../../formats/coap.pcap", "coap", "coap.code", {"writes": (2, 3, 4)}),
    ],
)
def test_counts_match_tshark(data, protocol, name, requests, field, codes):
    path = str((data / "corpus" / "benign" / name).resolve())
    command = [
        "tshark",
        "-r",
        path,
        "-d",
        "udp.port==17500,coap",
        "-Y",
        requests,
        "-T",
        "fields",
        "-e",
        field,
    ]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = [int(code, 0) for code in shown.replace(",", " ").split()]
    flows = concat([batch.flows for batch in Replay([path], SensorSettings()).batches()])
    flows = flows[flows["protocol"] == protocol]
    for count, listed in codes.items():
        assert flows[count].sum() == sum(code in listed for code in theirs) > 0, count
    assert not flows["malformed"].any()
