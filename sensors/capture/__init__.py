"""Finds the frames in a pcap or pcapng stream. `parser` reads the headers; `index` walks the records."""

SECTION_BLOCK = 0x0A0D0D0A
# By magic number: the ticks in a second, and the bytes in a record's header.
PCAP_VARIANTS = {0xA1B2C3D4: (10**6, 16), 0xA1B23C4D: (10**9, 16), 0xA1B2CD34: (10**6, 24)}


def is_capture(start: bytes) -> bool:
    magics = {int.from_bytes(start[:4], order) for order in ("big", "little")}
    return not magics.isdisjoint({SECTION_BLOCK, *PCAP_VARIANTS})
