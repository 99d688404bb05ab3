"""Names from the network as text."""

import re

from redshank_core.facts import SEPARATOR


def entries_of(field: bytes) -> list[str]:
    """The entries of a text field of the facts, with nothing in them that a terminal would obey."""
    entries = (entry.decode(errors="replace") for entry in field.split(SEPARATOR) if entry)
    return [
        entry if entry.isprintable() else "".join(each if each.isprintable() else "?" for each in entry)
        for entry in entries
    ]


def words_of(field: bytes) -> list[str]:
    """Its entries for a sentence. With spaces or brackets, a name could put words in our mouth."""
    return [re.sub(r'[ ()"]', "?", entry) for entry in entries_of(field)]


def is_address(name: str) -> bool:
    """A client that has no name for its server gives the address in its place."""
    return re.fullmatch(r"[\d.]+(:\d+)?|\[.*|[\da-f]*:[\da-f]*:[\da-f:.]*", name) is not None
