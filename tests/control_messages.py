"""Messages of the control protocols, written from their specifications."""

import struct


def modbus(function, data=b"", unit=1):
    return struct.pack("!HHHBB", 7, 0, len(data) + 2, unit, function) + data


def modbus_read(address=0, unit=1):
    return modbus(3, struct.pack("!HH", address, 2), unit)


def modbus_exception(function, code):
    return modbus(function | 0x80, bytes([code]))


MODBUS_VALUES = modbus(3, b"\4" + bytes(4))
MODBUS_WRITE = modbus(6, b"\0\1\0\x2a")
MODBUS_IDENTIFY = modbus(43, b"\x0e\1\0")
MODBUS_LISTEN_ONLY = modbus(8, b"\0\4\0\0")


def tpkt(body):
    return struct.pack("!HH", 0x300, 4 + len(body)) + body


def s7_connect(slot=2):
    return tpkt(b"\x11\xe0\0\0\0\1\0\xc0\1\x0a\xc1\2\1\0\xc2\2\1" + bytes([slot]))


def s7(kind, parameters, data=b"", error=0):
    header = struct.pack("!BBHHHH", 0x32, kind, 0, 1, len(parameters), len(data))
    return tpkt(b"\2\xf0\x80" + header + (bytes([error, 0]) if kind in (2, 3) else b"") + parameters + data)


def s7_plus(function, target):
    body = struct.pack("!BHHHHIBI", 0x31, 0, function, 0, 3, 0x3A1, 0x34, target) + bytes(8)
    return tpkt(b"\2\xf0\x80\x72\2" + struct.pack("!H", len(body)) + body + b"\x72\2\0\0")


_S7_ITEM = b"\1\x12\x0a\x10\2\0\1\0\1\x84\0\0\0"
S7_READ, S7_VALUES = s7(1, b"\4" + _S7_ITEM), s7(3, b"\4\1", b"\xff\4\0\x08\x2a")
S7_WRITE = s7(1, b"\5" + _S7_ITEM, b"\0\4\0\x08\x2a")
S7_STOP, S7_DONE = s7(1, b"\x29" + bytes(5) + b"\x09P_PROGRAM"), s7(3, b"\x29")
S7_DOWNLOAD = s7(1, b"\x1a" + bytes(7) + b"\x09_0A00001P")
S7_IDENTIFY = s7(7, b"\0\1\x12\4\x11\x44\1\0", b"\xff\x09\0\4\0\x11\0\0")


def _checked(block):
    crc = 0
    for value in block:
        crc ^= value
        for _ in range(8):
            crc = crc >> 1 ^ 0xA6BC * (crc & 1)
    return block + struct.pack("<H", crc ^ 0xFFFF)


def dnp3(function, objects=b"", station=4):
    """Without a function it asks for the link's status."""
    body = b"" if function is None else bytes([0xC0, 0xC1, function]) + objects
    control = 0xC9 if function is None else 0x44 if function >= 129 else 0xC4
    header = struct.pack("<BBBBHH", 5, 0x64, 5 + len(body), control, station, 3)
    return b"".join(map(_checked, [header, *(body[at : at + 16] for at in range(0, len(body), 16))]))


DNP3_READ, DNP3_ANSWER = dnp3(1, b"\x3c\2\6"), dnp3(129, b"\0\0")
DNP3_OPERATE = dnp3(5, b"\x0c\1\x28\1\0\1\0\3\1" + bytes(9))
IEC104_START, IEC104_STARTED = b"\x68\4\7\0\0\0", b"\x68\4\x0b\0\0\0"


def iec104(kind, cause=6, element=b"\1", station=1):
    body = bytes(4) + struct.pack("<BBHH", kind, 1, cause, station) + b"\x10\0\0" + element
    return bytes([0x68, len(body)]) + body


def bacnet(application, network=b"\1\4"):
    return struct.pack("!BBH", 0x81, 10, 4 + len(network + application)) + network + application


def bacnet_request(service, body=b"\x0c\0\0\0\1\x19\x55", **options):
    return bacnet(bytes([0, 5, 1, service]) + body, **options)


def enip(command, body=b"", status=0):
    return struct.pack("<HHII8sI", command, len(body), 1, status, b"", 0) + body


def cip(service, path=b"\x91\2ab", data=b""):
    return bytes([service, len(path) // 2]) + path + data


def cip_bundle(*requests):
    starts = [2 + 2 * len(requests) + sum(map(len, requests[:n])) for n in range(len(requests))]
    return cip(
        0x0A, b"\x20\2\x24\1", struct.pack(f"<{len(starts) + 1}H", len(starts), *starts) + b"".join(requests)
    )


def cip_routed(request, slot=0):
    route = bytes(len(request) % 2) + bytes([1, 0, 1, slot])
    return cip(0x52, b"\x20\6\x24\1", struct.pack("<HH", 0x9907, len(request)) + request + route)


def enip_message(message):
    return enip(0x6F, struct.pack("<IHHHHHH", 0, 10, 2, 0, 0, 0xB2, len(message)) + message)


def mqtt(first, body=b""):
    length, rest = b"", len(body)
    while rest > 127:
        length, rest = length + bytes([rest & 127 | 128]), rest >> 7
    return bytes([first]) + length + bytes([rest]) + body


def _string(text):
    return struct.pack("!H", len(text)) + text


def mqtt_connect(user=None, password=b"", version=4, will=False):
    properties = b"\3\x21\0\x14" if version == 5 else b""
    flags = 2 | 4 * will | 0xC0 * (user is not None)
    body = _string(b"MQTT") + bytes([version, flags, 0, 60]) + properties + _string(b"client")
    if will:
        body += b"\0" * (version == 5) + _string(b"state") + _string(b"gone")
    return mqtt(0x10, body + (b"" if user is None else _string(user) + _string(password)))


def mqtt_connack(code=0):
    return mqtt(0x20, bytes([0, code]))


def mqtt_publish(topic=b"hall/light", message=b"on"):
    return mqtt(0x30, _string(topic) + message)


def mqtt_subscribe(*filters, version=4):
    return mqtt(0x82, b"\0\1" + b"\0" * (version == 5) + b"".join(_string(each) + b"\0" for each in filters))


def coap_options(*path):
    return b"".join(bytes([(0 if n else 11) << 4 | len(part)]) + part for n, part in enumerate(path))


def coap(code, *path, payload=b""):
    return bytes([0x41, code, 0, 9, 0x77]) + coap_options(*path) + (b"\xff" + payload if payload else b"")


def coap_over_tcp(code, *path):
    options = coap_options(*path)
    length = bytes([len(options) << 4]) if len(options) < 13 else bytes([0xD0, len(options) - 13])
    return length + bytes([code]) + options
