"""A template says where each information element lies in a record."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

MAX_FIELDS = 256
# Added to an element's number for the opposite direction's value, as RFC 5103 exports it.
REVERSE = 1 << 16
_REVERSE_ENTERPRISE = 29305
_IGNORED = -1
_VARIABLE = 0xFFFF


class ExportError(Exception):
    """The rest of the datagram cannot be read. The message is the reason that it is counted under."""


@dataclass(frozen=True)
class Template:
    """`fields` has each element's number and length. Options describe the exporter, not flows."""

    fields: tuple[tuple[int, int], ...]
    is_options: bool = False
    is_v9: bool = False

    @cached_property
    def size(self) -> int:
        """Of a record without its variable-length fields, none of which we use."""
        return sum(length for _, length in self.fields if length != _VARIABLE)

    @cached_property
    def _variable_fields(self) -> int:
        return sum(length == _VARIABLE for _, length in self.fields)

    def records(self, body: bytes) -> bytes:
        """A data set's records, each `size` bytes long, without the set's padding."""
        if not self._variable_fields:
            return body[: len(body) // self.size * self.size]
        kept, at = [], 0
        while len(body) - at >= self.size + self._variable_fields:
            for _, length in self.fields:
                if length == _VARIABLE:
                    (short,) = struct.unpack_from("B", body, at)
                    at += 1 + short if short < 255 else 3 + struct.unpack_from("!H", body, at + 1)[0]
                else:
                    kept.append(struct.unpack_from(f"{length}s", body, at)[0])
                    at += length
        return b"".join(kept)

    def columns(self, records: bytes) -> dict[int, np.ndarray]:
        """Each element's bytes, a row per record."""
        rows = np.frombuffer(records, np.uint8).reshape(-1, self.size)
        columns, at = {}, 0
        for element, length in self.fields:
            if length != _VARIABLE:
                columns[element] = rows[:, at : at + length]
                at += length
        return columns


def read_templates(body: bytes, *, ipfix: bool, is_options: bool) -> Iterator[tuple[int, Template | None]]:
    """Each template in a set, by its id. None withdraws it."""
    at = 0
    while at + 4 <= len(body):
        identifier, count = struct.unpack_from("!HH", body, at)
        at += 4
        if count == 0 and (ipfix or not is_options or identifier == 0):
            yield identifier, None
            continue
        scopes = 0
        if is_options:
            (second,) = struct.unpack_from("!H", body, at)
            at += 2
            # Version 9 gives two lengths in bytes, and numbers its scope fields in a series of their own.
            scopes, count = (0, count) if ipfix else (count // 4, (count + second) // 4)
        if count > MAX_FIELDS:
            raise ExportError("template with too many fields")
        fields = []
        for place in range(count):
            element, length = struct.unpack_from("!HH", body, at)
            at += 4
            if ipfix and element & 0x8000:
                (enterprise,) = struct.unpack_from("!I", body, at)
                at += 4
                element = REVERSE + (element & 0x7FFF) if enterprise == _REVERSE_ENTERPRISE else _IGNORED
            if length:
                fields.append((_IGNORED if place < scopes else element, length))
        yield identifier, Template(tuple(fields), is_options, is_v9=not ipfix)
