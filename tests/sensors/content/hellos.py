"""ClientHellos, in TLS records and in QUIC's Initial packets."""

import struct

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from sensors.content.initial_keys import SALTS, VERSION_2

NAME = "api.vendor.example"
# The browser of the JA4 specification's example, with GREASE.
JA4 = "t13d1516h2_8daaf6152771_e5627efa2ab1"
CIPHERS = "2a2a 1301 1302 1303 c02b c02f c02c c030 cca9 cca8 c013 c014 009c 009d 002f 0035"
_SIGNATURES = "0403 0804 0401 0503 0805 0501 0806 0601"
_OTHER_EXTENSIONS = (0x3A3A, 0x1B, 0x4469, 0x17, 0x2D, 0x05, 0x23, 0x12, 0xFF01, 0x0B, 0x0A, 0x15)


def vector(body, width=2):
    return len(body).to_bytes(width) + body


def browser_extensions(name=NAME, key_bytes=32, alpn=b"h2"):
    """The name comes behind the key, as it may in a browser that shuffles them."""
    return {
        0x33: bytes(key_bytes),
        0x00: vector(b"\0" + vector(name.encode("latin-1"))),
        0x10: vector(vector(alpn, 1) + vector(b"http/1.1", 1)),
        0x0D: vector(bytes.fromhex(_SIGNATURES)),
        0x2B: vector(bytes.fromhex("7a7a 0304 0303"), 1),
    } | dict.fromkeys(_OTHER_EXTENSIONS, b"")


def hello_with(extensions, ciphers=CIPHERS, version=0x0303):
    body = version.to_bytes(2) + bytes(32) + vector(bytes(32), 1) + vector(bytes.fromhex(ciphers)) + b"\1\0"
    if extensions:
        body += vector(b"".join(kind.to_bytes(2) + vector(value) for kind, value in extensions.items()))
    return b"\1" + vector(body, 3)


def client_hello(name=NAME, **options):
    return hello_with(browser_extensions(name, **options))


def records(message, size=2**14):
    return b"".join(b"\x16\3\1" + vector(message[at : at + size]) for at in range(0, len(message), size))


SERVER_HELLO = records(b"\2" + vector(b"\3\3" + bytes(33) + b"\x13\1\0", 3))


def varint(value):
    return (value | 0x4000).to_bytes(2) if value < 0x4000 else (value | 0xC0 << 56).to_bytes(8)


def crypto(message, start=0, end=None):
    part = message[start:end]
    return b"\6" + varint(start) + varint(len(part)) + part


def initial(frames, number=0, version=1, to=b"12345678", first_id=None, side=b"client", size=1150):
    """A protected packet. Its keys come from `first_id`, by default the connection id that it goes `to`."""
    extract = HMAC(SALTS[version], SHA256())
    extract.update(first_id or to)
    secret = _expand(extract.finalize(), side + b" in", 32)
    prefix, first = (b"quicv2 ", 0xD1) if version == VERSION_2 else (b"quic ", 0xC1)
    key, iv, hp = (_expand(secret, prefix + name, n) for name, n in ((b"key", 16), (b"iv", 12), (b"hp", 16)))
    frames = frames.ljust(size, b"\0")
    middle = version.to_bytes(4) + vector(to, 1) + vector(b"me", 1) + b"\3tok" + varint(len(frames) + 18)
    nonce = (int.from_bytes(iv) ^ number).to_bytes(12)
    sealed = AESGCM(key).encrypt(nonce, frames, bytes([first]) + middle + number.to_bytes(2))
    mask = Cipher(algorithms.AES(hp), modes.ECB()).encryptor().update(sealed[2:18])
    return bytes([first ^ mask[0] & 15]) + middle + (number ^ int.from_bytes(mask[1:3])).to_bytes(2) + sealed


def _expand(secret, label, size):
    return HKDFExpand(SHA256(), size, size.to_bytes(2) + vector(b"tls13 " + label, 1) + b"\0").derive(secret)


def google_hello(name=NAME, header=b"\x09connectiQ043\1"):
    values = {b"PAD\0": b"-" * 900, b"SNI\0": name.encode(), b"VER\0": b"Q043"}
    message, end = b"CHLO" + struct.pack("<I", len(values)), 0
    for tag, value in values.items():
        end += len(value)
        message += tag + struct.pack("<I", end)
    return header + bytes(12) + b"\xa0\1" + vector(message + b"".join(values.values()))
