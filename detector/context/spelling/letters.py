"""Tells words from encoded data and random letters, by the pairs of neighbours that words seldom have."""

import numpy as np

from redshank_core.jit import compiled

# What commonly follows each letter in English words and in host names.
_FOLLOWERS = {
    "a": "bcdfgiklmnprstuvwxyz",
    "b": "aeilorsuy",
    "c": "acdehiklorstuy",
    "d": "adeinorsuy",
    "e": "abcdefgilmnoprstuvwxy",
    "f": "aefilortuy",
    "g": "aeghilnorsuy",
    "h": "aeiortuy",
    "i": "abcdefgklmnoprstvxz",
    "j": "aeiou",
    "k": "aeiosuy",
    "l": "adeilostuy",
    "m": "abeimopsuy",
    "n": "acdefgiklnostuvy",
    "o": "abcdefgiklmnoprstuvwxy",
    "p": "aehiloprstu",
    "q": "u",
    "r": "acdegiklmnoprstuvy",
    "s": "acehiklmnopstuwy",
    "t": "acehilorstuvwy",
    "u": "abcdegilmnprst",
    "v": "aeio",
    "w": "aehinosw",
    "x": "eipt",
    "y": "acelmnopst",
    "z": "aeio",
}
_IS_RARE = np.ones((256, 256), np.uint8)
for _first, _seconds in _FOLLOWERS.items():
    _IS_RARE[ord(_first), list(_seconds.encode())] = 0
_DOT, _HYPHEN, _UNDERSCORE = b".-_"
# Words have about one rare pair in ten, random letters six, and hexadecimal nine.
_RARE_ONE_IN = 3
_SHORTEST_DATA, _LONGEST_WORDS = 6, 32


@compiled
def spell(text: np.ndarray, start: int, end: int) -> tuple[int, int, int]:
    """The bytes in runs that look encoded, the longest such run, and all rare pairs. Runs end at `.-_`."""
    encoded = longest = all_rare = size = rare = 0
    for at in range(start, end + 1):
        if at < end and text[at] != _DOT and text[at] != _HYPHEN and text[at] != _UNDERSCORE:
            if size:
                rare += _IS_RARE[text[at - 1], text[at]]
            size += 1
            continue
        if size >= _LONGEST_WORDS or (size >= _SHORTEST_DATA and rare * _RARE_ONE_IN >= size):
            encoded, longest = encoded + size, max(longest, size)
        all_rare, size, rare = all_rare + rare, 0, 0
    return encoded, longest, all_rare
