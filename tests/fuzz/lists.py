"""Damaged indicator lists of every format."""

import gzip
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from detector.intel.index import Index
from detector.intel.reading import read_list
from redshank_core.errors import InputError
from tests.fuzz.mutate import mutate

_PATTERNS = (
    "[url:value = 'http://evil.example/a']",
    "[ipv4-addr:value IN ('198.51.100.7')] OR [file:size > 1]",
)
_INDICATOR = {"type": "indicator", "modified": "2026-01-01T00:00:00Z", "valid_until": "2999-01-01T00:00:00Z"}
_LISTS = [
    "# list\r\n198.51.100.0/24 ; a\n2001:db8::/48\n192.0.2.1 - 192.0.2.9\nhxxp://bücher[.]example:80/a\n".encode(),
    b"127.0.0.1 localhost\n0.0.0.0 a.example b.example # c\n||c.example^\n[2001:db8::1]:443\n",
    b'Title\ntype;indicator\nip;"198.51.100.7"\ndomain;*.evil.example\n',
    b"1,evil.example\n2,198.51.100.7/255.255.255.0\n",
    b"#fields\tindicator\tindicator_type\n198.51.100.7\tIntel::ADDR\n",
    json.dumps({"objects": [_INDICATOR | {"id": each, "pattern": each} for each in _PATTERNS]}).encode(),
    gzip.compress(b"evil.example\n", mtime=0),
]


def indicator_lists(chance):
    with tempfile.NamedTemporaryFile() as file:
        path = Path(file.name)
        for valid in _LISTS:
            path.write_bytes(mutate(chance, valid, _LISTS))
            with suppress(InputError):
                index = Index([read_list(path)])
                names = np.array([mutate(chance, b"a.evil.example\nb.example", _LISTS)], "S256")
                for entry in index.names(names, np.zeros(1)).entry:
                    assert index.describe(entry)[0].encode() in names[0]
    return len(_LISTS)
