"""A target for each protocol's reader. Its sound traffic is `packets()` of a file in `conversations/`."""

import functools
import importlib
from pathlib import Path

import numpy as np

from redshank.synthetic.packets import pcap
from redshank_core.flows import concat
from sensors.content.inspector import Inspector
from sensors.patterns.matcher import Matcher
from tests.fuzz.mutate import mutate
from tests.sensors.builders import decode

_ROUNDS = 40


@functools.cache
def _sound(name):
    capture = pcap(importlib.import_module(f"tests.fuzz.conversations.{name}").packets())
    rows = decode(capture, chunk=len(capture))
    return rows, [capture[at : at + size] for at, size in rows[["payload_at", "captured"]].tolist()]


def _damaged(chance, name, number):
    """Headers stay sound, so that the damage reaches the reader."""
    rows, sound = _sound(name)
    rows = concat([rows])
    payloads = [
        mutate(chance, each, sound)[:9000] if each and chance.random() < 0.3 else each for each in sound
    ]
    rows["vlan"], rows["src_hi"], rows["dst_hi"] = 0, rows["src_hi"] + number, rows["dst_hi"] + number
    grown = {}
    for row, before, after in zip(rows, sound, payloads, strict=True):
        stream = row[["src_lo", "sport", "dst_lo", "dport"]].item()
        row["seq"] = (int(row["seq"]) + grown.get(stream, 0)) % 2**32
        grown[stream] = grown.get(stream, 0) + len(after) - len(before)
        row["payload"] = row["captured"] = len(after)
    return rows, payloads


def _read_damaged(name, chance):
    inspector = Inspector(Matcher())
    for number in range(_ROUNDS):
        rows, payloads = _damaged(chance, name, number)
        rows["payload_at"] = 0
        order = list(range(len(rows)))
        if chance.random() < 0.2:
            chance.shuffle(order)
        for index in order:
            # Each payload is a buffer of its own, so that a read past its end is caught.
            inspector.inspect(np.frombuffer(bytearray(payloads[index]), np.uint8), rows[index : index + 1])
    return _ROUNDS


CONTENT_TARGETS = {
    f"content_{path.stem}": functools.partial(_read_damaged, path.stem)
    for path in sorted(Path(__file__).with_name("conversations").glob("*.py"))
}
