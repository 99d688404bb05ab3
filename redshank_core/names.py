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


def is_address(name: str) -> bool:
    """A client that has no name for its server gives the address in its place."""
    return re.fullmatch(r"[\d.]+(:\d+)?|\[.*|[\da-f]*:[\da-f]*:[\da-f:.]*", name) is not None
