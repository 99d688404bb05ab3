"""Compressed streams, known by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["DAMAGE", "Compression", "compression_of", "is_zip", "zstd"]

# What reading a damaged stream raises. One that is merely cut raises EOFError.
DAMAGE = (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)


class Compression(NamedTuple):
    name: str
    magic: bytes
    # Reads on through every frame of a file that was joined with `cat`, or packed in parallel.
    open: Callable[[Any], io.BufferedIOBase]


_COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b", gzip.open),
    # pzstd begins with a skippable frame.
    Compression("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.ZstdFile),
    Compression("xz", rb"\xfd7zXZ\x00", lzma.LZMAFile),
    Compression("bzip2", rb"BZh[1-9]", bz2.BZ2File),
)


def compression_of(start: bytes) -> Compression | None:
    return next((each for each in _COMPRESSIONS if re.match(each.magic, start)), None)


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))
