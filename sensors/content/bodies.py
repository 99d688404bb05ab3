"""What a body is, by its first bytes. What its sender calls it does not count."""

import string

import numpy as np

from redshank_core.fact_codes import Body
from redshank_core.jit import outlined
from sensors.content.keywords import byte_set, keywords, look_up, span

# A body's type is known by so many bytes, and text is told from binary by at most so many.
TYPED_BY, _SAMPLE = 16, 64

_MAGIC = keywords({
    Body.ELF: (b"\x7fELF",),
    Body.PE: (b"MZ?\0", b"MZ?\1", b"MZAR"),
    Body.OTHER_PROGRAM: (
        b"\xfe\xed\xfa", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"dex\n", b"bFLT",
    ),
    Body.SCRIPT: (b"#!/", b"#! /", b"<?php", b"@echo off"),
    Body.ARCHIVE: (
        b"PK\3\4", b"\x1f\x8b\x08", b"BZh?1AY", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd",
        b"MSCF\0", b"!<arch>", b"\xed\xab\xee\xdb", b"\x04\x22\x4d\x18", b"\x5d\0\0\x80\0", b"xar!",
    ),
    # U-Boot's images, flash file systems, and the containers of routers, Zigbee, UF2 and Android.
    Body.FIRMWARE: (
        b"\x27\x05\x19\x56", b"\xd0\x0d\xfe\xed", b"hsqs", b"sqsh", b"UBI#", b"\x45\x3d\xcd\x28",
        b"\x85\x19\x03\x20", b"\x85\x19\x01\xe0", b"HDR0", b"*#$^", b"\x1e\xf1\xee\x0b", b"UF2\n", b"CrAU\0",
        b"ANDROID!",
    ),
    Body.MEDIA: (
        b"\xff\xd8\xff", b"\x89PNG", b"GIF8?a", b"RIFF", b"OggS", b"fLaC", b"ID3?\0", b"FLV\1", b"\0???ftyp",
        b"\0???styp", b"\0???moof", b"\0???sidx", b"\x1a\x45\xdf\xa3", b"wOFF", b"wOF2", b"\0\0\1\0?\0",
        b"G\x40\0", b"G\x40\x11", b"%PDF-",
    ),
})  # fmt: skip
_MARKUP = keywords({
    Body.HTML: (b"<!doctype h", b"<html", b"<head", b"<body", b"<script", b"<title", b"<meta", b"<div"),
    Body.XML: (b"<",),
    Body.JSON: (b"{", b"["),
})  # fmt: skip
_TEXT = byte_set(string.printable + "\x1b" + bytes(range(0x80, 0x100)).decode("latin-1"))
_BLANKS_AND_BOM = byte_set(string.whitespace + "\xef\xbb\xbf")


@outlined
def type_of(data: np.ndarray, at: int, end: int) -> int:
    end = min(end, at + _SAMPLE)
    known = look_up(data, at, end, _MAGIC)
    if known:
        return known
    if span(data, at, end, _TEXT) < end:
        return Body.BINARY.value
    return look_up(data, span(data, at, end, _BLANKS_AND_BOM), end, _MARKUP) or Body.TEXT.value
