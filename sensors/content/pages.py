"""The pages on which bytes wait. A stream has a ticket for each, which lapses when the page is reused."""

import numpy as np

from redshank_core.jit import Row, compiled
from sensors.byte_layout import copy_bytes
from sensors.content.layout import PAGE_BYTES, PAGES, Memory


@compiled
def page_of(memory: Memory, ticket: int) -> Row:
    return memory.pages[ticket % PAGES]


@compiled
def is_valid(memory: Memory, ticket: int) -> bool:
    return ticket != 0 and page_of(memory, ticket)["ticket"] == ticket


@compiled
def keep(memory: Memory, ticket: int, data: np.ndarray, at: int, end: int) -> int:
    """Put as much as fits on the ticket's page, or else on a new one. Returns its ticket."""
    if not is_valid(memory, ticket):
        memory.registers[0]["ticket"] += 1
        ticket = memory.registers[0]["ticket"]
    page = page_of(memory, ticket)
    page["ticket"], page["size"] = ticket, min(end - at, PAGE_BYTES)
    copy_bytes(page["bytes"], 0, data, at, page["size"])
    return ticket
