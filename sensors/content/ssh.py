"""SSH is only recognised: all that follows its greeting is encrypted, or says nothing of the device."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import outlined
from sensors.byte_layout import be16, be32, word
from sensors.content.layout import Reading

_GREETING = word(b"SSH-")
_VERSIONS = (word(b"1."), word(b"2."))


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    greets = at + 6 <= end and be32(data, at) == _GREETING and be16(data, at + 4) in _VERSIONS
    return Protocol.SSH.value if greets else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    reading.own["finished"] = reading.own["muted"] = True
    return end
