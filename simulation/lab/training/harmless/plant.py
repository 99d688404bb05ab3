"""The polling of controllers. The headers follow each protocol, and the values are made up."""

import struct
from functools import reduce

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless.crowd import converse, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link


def _registers(draw: Draw, count: int) -> bytes:
    idle = draw.random()
    return b"".join((0 if draw.maybe(idle) else draw.size(1, 65_000)).to_bytes(2) for _ in range(count))


@service(502, outside=0)
def modbus(link: Link) -> None:
    draw = link.draw
    blocks = [(draw.choice([1, 3, 3, 4, 6]), draw.size(1, 40_000), draw.size(1, 120)) for _ in range(3)]
    for turn in link.turns(100, 0.02, 4):
        code, start, count = draw.choice(blocks)
        question, values = struct.pack(">BHH", code, start, count), _registers(draw, count if code > 1 else 1)
        answer = question if code == 6 else bytes([code, len(values)]) + values
        link.ask(*(struct.pack(">HHHB", turn, 0, len(each) + 1, 1) + each for each in (question, answer)))


@service(102, outside=0)
def _s7(link: Link) -> None:
    def ask(*bodies: bytes) -> None:
        link.ask(*(struct.pack(">HH", 0x300, len(body) + 4) + body for body in bodies))

    draw, items = link.draw, link.draw.size(1, 18)
    ask(*(b"\x11%c\0\0\0\1\0\xc1\2\1\0\xc2\2\1\2\xc0\1\n" % kind for kind in (0xE0, 0xD0)))
    for turn in link.turns(80, 0.02, 2, least=2):
        asked = b"".join(b"\x12\n\x10\2\0\4\0\1\x84\0" + _registers(draw, 1) for _ in range(items))
        read = b"".join(b"\xff\4\0\x20" + _registers(draw, 2) for _ in range(items))
        ask(
            b"\2\xf0\x802\1\0\0" + struct.pack(">HHHBB", turn, len(asked) + 2, 0, 4, items) + asked,
            b"\2\xf0\x802\3\0\0" + struct.pack(">HHHHBB", turn, 2, len(read), 0, 4, items) + read,
        )


@service(44818, outside=0)
def _ethernet_ip(link: Link) -> None:
    draw, session = link.draw, link.draw.getrandbits(32)

    def ask(command: int, *bodies: bytes) -> None:
        link.ask(*(struct.pack("<HHI16x", command, len(body), session) + body for body in bodies))

    ask(0x65, b"\1\0\0\0", b"\1\0\0\0")
    for _ in link.turns(80, 0.02, 2):
        tag = draw.key().encode()
        path = b"\x91%c%s" % (len(tag), tag) + bytes(len(tag) % 2)
        read = b"L%c%s\1\0" % (len(path) // 2, path)
        values = b"\xcc\0\0\0\xc3\0" + _registers(draw, draw.size(1, 99))
        ask(0x6F, *(struct.pack("<6xH4xHH", 2, 0xB2, len(each)) + each for each in (read, values)))


@service(2404, outside=0)
def _iec104(link: Link) -> None:
    draw = link.draw
    link.ask(b"h\4\7\0\0\0", b"h\4\x0b\0\0\0")
    for turn in link.turns(30, 0.2, 6):
        values = struct.pack("<HH", 2 * turn, 0) + b"\r\1\3\0\1\0" + _registers(draw, 4 * draw.size(1, 25))
        link.reply(b"h%c%s" % (len(values), values))
        link.send(draw.choice([b"", b"h\4\1\0" + struct.pack("<H", 2 * turn + 2)]))


def _dnp3_frame(control: int, application: bytes) -> bytes:
    def checked(block: bytes) -> bytes:
        crc = reduce(lambda crc, bit: crc >> 1 ^ 0xA6BC * ((crc ^ bit) & 1), _bits(block), 0)
        return block + struct.pack("<H", crc ^ 0xFFFF)

    body = b"\xc0\xc1" + application
    header = struct.pack("<2sBBHH", b"\5d", 5 + len(body), control, 10, 1)
    return checked(header) + b"".join(checked(body[at : at + 16]) for at in range(0, len(body), 16))


def _bits(data: bytes) -> list[int]:
    return [byte >> shift & 1 for byte in data for shift in range(8)]


@service(20000, outside=0)
def _dnp3(link: Link) -> None:
    for _ in link.turns(20, 0.5, 5):
        count = link.draw.size(1, 110)
        inputs = b"\x81\0\0\x1e\4\0\0%c" % (count - 1) + _registers(link.draw, count)
        link.ask(_dnp3_frame(0xC4, b"\1<\2\6<\3\6<\4\6<\1\6"), _dnp3_frame(0x44, inputs))


@service(4840, outside=0.1)
def _opc_ua(link: Link) -> None:
    def ask(kinds: tuple[bytes, bytes], *bodies: bytes) -> None:
        link.ask(*(k + struct.pack("<I", len(b) + 8) + b for k, b in zip(kinds, bodies, strict=True)))

    draw, limits = link.draw, struct.pack("<5I", 0, 65535, 65535, 0, 0)
    policy = bytes(8) + b"http://opcfoundation.org/UA/SecurityPolicy#None" + b"\xff" * 8
    ask((b"HELF", b"ACKF"), limits + f"opc.tcp://{link.server_ip}:4840".encode(), limits)
    ask((b"OPNF", b"OPNF"), policy + draw.fields(60, 70), policy + draw.fields(60, 70))
    for _ in link.turns(40, 0.05, 3):
        ask((b"MSGF", b"MSGF"), draw.fields(60, 400), draw.fields(50, 1500))


@service(47808, udp=True, outside=0)
def _bacnet(link: Link) -> None:
    for turn in link.turns(40, 0.05, 5):
        point = b"\x0c\x0c\0\0" + _registers(link.draw, 1) + b"\x19U"
        value = b">D" + struct.pack(">f", link.draw.uniform(0, 90)) + b"?"
        link.ask(b"\x81\n\0\x11\1\4\0\5%c" % turn + point, b"\x81\n\0\x17\1\x000%c" % turn + point + value)


@ordinary
def controller_polling(lab: Lab) -> None:
    """Panels poll by Modbus, S7, EtherNet/IP, IEC 104, DNP3, OPC UA and BACnet."""
    converse(lab, modbus, modbus, _s7, _ethernet_ip, _iec104, _dnp3, _opc_ua, _bacnet, flows=96)
