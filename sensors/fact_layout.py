"""Facts as compiled code sees them: texts are bytes, and each group can also be reached as one array.

A packet's facts have this layout too. Their `src_` side is the packet's sender.
"""

import numpy as np

from redshank_core import facts
from redshank_core.jit import compiled, outlined

SEPARATOR = facts.SEPARATOR[0]


def writable(layout: np.dtype, **overlays: tuple[str, object]) -> np.dtype:
    """With its texts as arrays of bytes. An overlay is the field that it begins at, and its type."""
    fields = {
        name: (np.dtype(("u1", kind.itemsize)) if kind.kind == "S" else kind, offset)
        for name, (kind, offset, *_) in (layout.fields or {}).items()
    }
    fields |= {name: (np.dtype(kind), fields[first][1]) for name, (first, kind) in overlays.items()}  # type: ignore[call-overload]
    formats, offsets = zip(*fields.values(), strict=True)
    described = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": layout.itemsize}
    return np.dtype(described, align=True)  # type: ignore[call-overload]


def _run(group: dict[str, tuple[str, ...]]) -> tuple[str, object]:
    names = [name for names in group.values() for name in names]
    return names[0], ("u2", len(names))


FACTS = writable(
    facts.FACTS,
    counts=_run(facts.COUNTS),
    flags=_run(facts.FLAGS),
    answer_words=("answers", ("u8", facts.ANSWERS.itemsize // 8)),
    offer_words=("offered_resolver", ("u8", facts.OFFER.itemsize // 8)),
    side_words=("src_signs", ("u8", (2, facts.SIDE.itemsize // 8))),
)


@compiled
def text_size(text: np.ndarray) -> int:
    size = 0
    while size < len(text) and text[size]:
        size += 1
    return size


@outlined
def add_entries(held: np.ndarray, entries: np.ndarray, write: bool) -> bool:
    """Add to a list of texts those that it lacks. Returns whether all of them fit."""
    used, start, fits = text_size(held), 0, True
    size = text_size(entries)
    for end in range(size + 1):
        if end < size and entries[end] != SEPARATOR:
            continue
        if end > start and not _has_entry(held, entries, start, end):
            at = used + (used > 0)
            if at + end - start > len(held):
                fits = False
            else:
                if write:
                    held[used] = SEPARATOR
                    for index in range(end - start):
                        held[at + index] = entries[start + index]
                used = at + end - start
        start = end + 1
    return fits


@compiled
def _has_entry(held: np.ndarray, entries: np.ndarray, start: int, end: int) -> bool:
    matched = 0
    for at in range(len(held) + 1):
        if at == len(held) or held[at] == 0 or held[at] == SEPARATOR:
            if matched == end - start:
                return True
            if at == len(held) or held[at] == 0:
                break
            matched = 0
        elif 0 <= matched < end - start and held[at] == entries[start + matched]:
            matched += 1
        else:
            matched = -1
    return False
