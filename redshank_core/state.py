"""A stage's saved state, and its form as bytes. Nothing is pickled.

An array of flows comes back as the reader's own `FLOW`, whichever release saved it. For other record arrays
there is `redshank_core.record_arrays`.
"""

import io
import json
import zipfile
from typing import Any

import numpy as np

from redshank_core.errors import InputError
from redshank_core.flow_layout import FIRST_LAYOUT, added_fields, added_rows, first_rows, join_flows, unpack
from redshank_core.flows import FLOW
from redshank_core.versions import version_problem

FORMAT_VERSION = 1

# Text keys; the values are JSON values and NumPy arrays, nested freely. Tuples come back as lists.
State = dict[str, Any]

# An array stands in the document as {_ARRAY_KEY: [name]}. Text from the network can be that key, but in a
# state it then maps to a number or to text, never to such a list.
_ARRAY_KEY = "$array"
# Flows have two names: that of an array in this type, which is all that the first release reads, and that of
# the fields added since.
_FIRST_FLOW = np.dtype(FIRST_LAYOUT.descr, align=True)


def encode_state(state: State) -> bytes:
    """A NumPy .npz file: the arrays, and one JSON document that refers to them by name."""
    arrays: dict[str, Any] = {}

    def store(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a state cannot hold a {type(value).__name__}")
        named = {f"a{number}": part for number, part in enumerate(_parts(value), len(arrays))}
        arrays.update(named)
        return {_ARRAY_KEY: list(named)}

    document = json.dumps({"version": FORMAT_VERSION, "state": state}, default=store)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, document=np.frombuffer(document.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def decode_state(data: bytes) -> State:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as archive:

            def load(node: dict[str, Any]) -> Any:
                return _whole([archive[name] for name in node[_ARRAY_KEY]]) if _is_array(node) else node

            text = archive["document"].tobytes()
            # First, as a later version's arrays may be anything.
            if problem := version_problem(json.loads(text)["version"], FORMAT_VERSION):
                raise InputError(f"saved state {problem}")
            return json.loads(text, object_hook=load)["state"]
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"not a saved Redshank state: {error}") from error


def _parts(array: np.ndarray) -> list[np.ndarray]:
    if array.dtype != FLOW or array.ndim != 1:
        return [array]
    return [first_rows(array, _FIRST_FLOW), added_rows(added_fields(array))]


def _whole(parts: list[np.ndarray]) -> np.ndarray:
    is_flows = parts[0].dtype == _FIRST_FLOW and parts[0].ndim == 1
    return join_flows(unpack(*parts)) if is_flows else parts[0]


def _is_array(node: dict[str, Any]) -> bool:
    return len(node) == 1 and isinstance(node.get(_ARRAY_KEY), list)
