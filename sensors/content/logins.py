"""Counts logins, for every protocol that has them. A reader hands over digests, and only counts go on."""

import numpy as np

from redshank_core.hashing import mix
from redshank_core.jit import compiled, outlined
from sensors.content.layout import Reading
from sensors.content.recall import is_new

# What devices have left their factories with, by user name.
_FACTORY_PASSWORDS = {
    "root": (
        "", "root", "admin", "default", "pass", "password", "toor", "user", "system", "1111", "1234", "12345",
        "123456", "54321", "00000000", "666666", "888888", "7ujMko0admin", "7ujMko0vizxv", "alpine", "anko",
        "antslq", "calvin", "cat1029", "dreambox", "founder88", "GM8182", "hi3518", "hunt5759", "ikwb",
        "ipcam_rt5350", "ivdev", "juantech", "jvbzd", "klv123", "klv1234", "oelinux123", "realtek",
        "solokey", "taZz@23495859", "tlJwpbo6", "tsgoingon", "vizxv", "xc3511", "xmhdipc", "zlxx.", "Zte521",
        "zsun1188", "5up",
    ),
    "admin": (
        "", "admin", "admin123", "admin1234", "default", "pass", "password", "1111", "1111111", "1234",
        "12345", "123456", "4321", "54321", "888888", "9999", "7ujMko0admin", "epicrouter", "fliradmin",
        "instar", "ipcam", "jvc", "meinsm", "motorola", "public", "smcadmin", "tlJwpbo6", "wbox123",
    ),
    "Admin": ("1234", "123456", "Admin"),
    "admin1": ("password",),
    "administrator": ("1234", "administrator"),
    "Administrator": ("admin", "meinsm"),
    "666666": ("666666",),
    "888888": ("888888",),
    "apc": ("apc",),
    "cisco": ("cisco",),
    "default": ("", "default", "OxhlwSG8", "S2fGqNFs", "tluafed", "antslq"),
    "guest": ("guest", "12345"),
    "pi": ("raspberry",),
    "service": ("service",),
    "supervisor": ("supervisor", "zyad1234"),
    "support": ("support",),
    "tech": ("tech",),
    "telecomadmin": ("admintelecom", "nE7jA%5m"),
    "telnetadmin": ("telnetadmin",),
    "ubnt": ("ubnt",),
    "user": ("user", "password"),
}  # fmt: skip
_ODD, _WORD = 0x9E3779B97F4A7C15, 2**64 - 1


def _plain_mix(state: int, value: int) -> int:
    """`mix` in plain Python, as nothing may compile at import."""
    product = (state ^ value) * _ODD & _WORD
    return (product ^ product >> 32) * _ODD & _WORD


def _plain_digest(text: str) -> int:
    state = 0
    for value in text.encode():
        state = _plain_mix(state, value)
    return state


_FACTORY_PAIRS = np.array(
    [
        _plain_mix(_plain_mix(1, _plain_digest(user)), _plain_digest(password))
        for user, passwords in _FACTORY_PASSWORDS.items()
        for password in passwords
    ],
    np.uint64,
)


@outlined
def note_login(reading: Reading, user: np.uint64, password: np.uint64) -> None:
    """The packet's sender tries a pair. Each half is `text.digest(np.uint64(0), ...)` of its bytes."""
    facts, pair = reading.facts, _pair(user, password)
    facts["logins"] += 1
    facts["new_logins"] += is_new(reading, pair)
    facts["default_logins"] += is_factory_pair(user, password)


@outlined
def is_factory_pair(user: np.uint64, password: np.uint64) -> bool:
    pair, found = _pair(user, password), False
    for known in _FACTORY_PAIRS:
        found |= known == pair
    return found


@compiled
def _pair(user: np.uint64, password: np.uint64) -> np.uint64:
    # One step would give the same for every pair whose halves are equal.
    return mix(mix(1, user), password)
