"""Names from the network as text."""

from redshank_core.facts import SEPARATOR


def entries_of(field: bytes) -> list[str]:
    """The entries of a text field of the facts, with nothing in them that a terminal would obey."""
    entries = (entry.decode(errors="replace") for entry in field.split(SEPARATOR) if entry)
    return [
        entry if entry.isprintable() else "".join(each if each.isprintable() else "?" for each in entry)
        for entry in entries
    ]
