"""A stage's saved state, and its form as bytes. Nothing is pickled."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from redshank_core.errors import InputError

FORMAT_VERSION = 1

# Text keys; the values are JSON values and NumPy arrays, nested freely. Tuples come back as lists.
State = dict[str, Any]

# An array stands in the document as {_ARRAY_KEY: [name]}. Text from the network can be that key, but in a
# state it then maps to a number or to text, never to such a list.
_ARRAY_KEY = "$array"


def encode_state(state: State) -> bytes:
    """A NumPy .npz file: the arrays, and one JSON document that refers to them by name."""
    arrays: dict[str, Any] = {}

    def store(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a state cannot hold a {type(value).__name__}")
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {_ARRAY_KEY: [name]}

    document = json.dumps({"version": FORMAT_VERSION, "state": state}, default=store)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, document=np.frombuffer(document.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def decode_state(data: bytes) -> State:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as archive:
            document = json.loads(
                archive["document"].tobytes(),
                object_hook=lambda node: archive[node[_ARRAY_KEY][0]] if _is_array(node) else node,
            )
        version, state = document["version"], document["state"]
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"not a saved Redshank state: {error}") from error
    if version != FORMAT_VERSION:
        raise InputError(f"saved state has format version {version}; this release reads {FORMAT_VERSION}")
    return state


def _is_array(node: dict[str, Any]) -> bool:
    return len(node) == 1 and isinstance(node.get(_ARRAY_KEY), list)
