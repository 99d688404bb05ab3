"""JA4, FoxIO's fingerprint of a TLS client, from the terms that `client_hello` has collected."""

import functools
import hashlib
import itertools
from enum import IntEnum

import numpy as np

from redshank_core.fact_codes import IdentitySource
from redshank_core.facts import IDENTITY_BYTES

# A term is the row of its facts, its kind, its place in a list whose order counts, and a code of 16 bits.
ROW_SHIFT, KIND_SHIFT, PLACE_SHIFT = 32, 28, 16
SERVER_NAME, ALPN = 0, 16
_VERSIONS = {0x0304: "13", 0x0303: "12", 0x0302: "11", 0x0301: "10", 0x0300: "s3", 0x0002: "s2"}
_LARGEST_COUNT, _HASH_DIGITS = 99, 12


class Term(IntEnum):
    OVER_QUIC = 0
    LEGACY_VERSION = 1
    VERSION = 2
    CIPHER = 3
    EXTENSION = 4
    SIGNATURE = 5
    ALPN = 6  # the first and last byte of the first protocol


def note_fingerprints(hellos: np.void, facts: np.ndarray) -> None:
    """Empties the list of terms."""
    if not hellos["term_count"]:
        return
    # Sorted, the hellos of a client that shuffles its extensions are one entry of the cache.
    terms = np.sort(hellos["terms"][: hellos["term_count"]])
    hellos["term_count"] = 0
    rows, starts = np.unique(terms >> ROW_SHIFT, return_index=True)
    packed, bounds = terms.astype(np.uint32), [*starts.tolist(), len(terms)]
    prints = [_fingerprint(packed[start:end].tobytes()) for start, end in itertools.pairwise(bounds)]
    facts["identity"][rows] = np.array(prints, f"S{IDENTITY_BYTES}").view(np.uint8).reshape(len(rows), -1)
    facts["identity_source"][rows] = IdentitySource.JA4


@functools.lru_cache(maxsize=1024)
def _fingerprint(terms: bytes) -> bytes:
    codes: list[list[int]] = [[] for _ in Term]
    for term in memoryview(terms).cast("I"):
        codes[term >> KIND_SHIFT].append(term & 0xFFFF)
    over_quic, legacy, versions, ciphers, extensions, signatures, alpn = codes
    summary = (
        ("q" if any(over_quic) else "t")
        + _VERSIONS.get(max(versions or legacy, default=0), "00")
        + ("d" if SERVER_NAME in extensions else "i")
        + f"{min(len(ciphers), _LARGEST_COUNT):02}{min(len(extensions), _LARGEST_COUNT):02}"
        + (_ends(alpn[0].to_bytes(2)) if alpn else "00")
    )
    others = [code for code in extensions if code not in (SERVER_NAME, ALPN)]
    return f"{summary}_{_hashed(ciphers)}_{_hashed(others, signatures)}".encode()


def _ends(pair: bytes) -> str:
    return pair.decode() if pair.isalnum() else pair.hex()[::3]


def _hashed(*lists: list[int]) -> str:
    if not lists[0]:
        return "0" * _HASH_DIGITS
    text = "_".join(np.array(codes, ">u2").tobytes().hex(",", 2) for codes in lists if codes)
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_DIGITS]
