"""The protection of a QUIC client's Initial packets, whose keys anyone can derive (RFC 9001, 5; RFC 9369)."""

import hmac

VERSION_2 = 0x6B3343CF
_DRAFT, _MVFST = 0xFF000000, 0xFACEB000
SALTS = {
    version: bytes.fromhex(salt)
    for salt, versions in {
        "38762cf7f55934b34d179ae6a4c80cadccbb7f0a": (1, _DRAFT + 33, _DRAFT + 34),
        "0dede3def700a6db819381be6e269dcbf9bd2ed9": (VERSION_2,),
        "afbfec289993d24c9e9786f19c6111e04390a899": range(_DRAFT + 29, _DRAFT + 33),
        "c3eef712c72ebb5a11a7d2432bb46365bef9f502": (*range(_DRAFT + 23, _DRAFT + 29), _MVFST + 2),
        "7fbcdb0e7c66bbe9193a96cd21519ebd7a02644a": (_DRAFT + 22, _MVFST + 1),
    }.items()
    for version in versions
}
_LONGEST_NUMBER, _SAMPLE_BYTES = 4, 16


class InitialKeys:
    def __init__(self, version: int, connection_id: bytes) -> None:
        secret = _expand(hmac.digest(SALTS[version], connection_id, "sha256"), b"client in", 32)
        prefix = b"quicv2 " if version == VERSION_2 else b"quic "
        self._key, self._header_key = (
            _expand(secret, prefix + b"key", 16),
            _expand(secret, prefix + b"hp", 16),
        )
        self._iv = int.from_bytes(_expand(secret, prefix + b"iv", 12))

    def decrypt(self, packet: bytes, number_at: int) -> bytes | None:
        """The packet's frames, or None if it is damaged or under other keys."""
        # Importing takes time and memory, and many sensors never see QUIC.
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        sample = packet[number_at + _LONGEST_NUMBER :][:_SAMPLE_BYTES]
        if len(sample) < _SAMPLE_BYTES:
            return None
        mask = Cipher(algorithms.AES(self._header_key), modes.ECB()).encryptor().update(sample)
        first = packet[0] ^ mask[0] & 0x0F
        size = (first & 3) + 1
        number = int.from_bytes(packet[number_at : number_at + size]) ^ int.from_bytes(mask[1 : 1 + size])
        header = bytes([first]) + packet[1:number_at] + number.to_bytes(size)
        try:
            return AESGCM(self._key).decrypt((self._iv ^ number).to_bytes(12), packet[len(header) :], header)
        except InvalidTag:
            return None


def _expand(secret: bytes, label: bytes, size: int) -> bytes:
    """TLS 1.3's HKDF-Expand-Label, for one block and no context."""
    label = b"tls13 " + label
    return hmac.digest(secret, bytes([0, size, len(label)]) + label + b"\0\1", "sha256")[:size]
