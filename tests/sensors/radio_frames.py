import struct

from redshank.synthetic.packets import Packet

WPAN_WITHOUT_FCS, BLE_WITH_RADIO_HEADER = 230, 256


def _wpan(src, dst, sequence):
    return struct.pack("<HBHHH", 0x8841, sequence, 0x1A62, dst, src)


def zigbee(time, src, dst, sequence=0):
    return Packet(
        time, _wpan(src, dst, sequence) + struct.pack("<HHHBB", 8, dst, src, 30, sequence) + bytes(8)
    )


def sixlowpan(time, src, dst, proto, body):
    """Its link-local addresses are left out, to be worked out from the radio's."""
    return Packet(time, _wpan(src, dst, 0) + bytes([0x7A, 0x33, proto]) + body)


def sixlowpan_udp(time, src, dst, port):
    return sixlowpan(time, src, dst, 17, struct.pack("!4H", 50_000, port, 12, 1) + b"ping")


def ble_advertisement(time, address):
    advertising = 0x8E89BED6
    # The flags say that the sniffer has checked the CRC.
    radio = struct.pack("<BbbBIH", 0, -60, -90, 0, advertising, 0x0C01)
    body = address.to_bytes(6, "little") + b"\x02\x01\x06"
    return Packet(time, radio + struct.pack("<IBB", advertising, 2, len(body)) + body + bytes(3))
