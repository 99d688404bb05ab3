"""The logs of Zeek's that are read: the columns that each needs, and what becomes of its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from redshank_core.fact_codes import Protocol
from sensors.logs import facts
from sensors.logs.columns import Columns
from sensors.logs.requests import Requests
from sensors.zeek import rows

_ENDS = {"ts": "time", "id.orig_h": "src_ip", "id.resp_h": "dest_ip"}
_PORTS = {"id.orig_p": "src_port", "id.resp_p": "dest_port"}
# These are lists in JSON.
LIST_FIELDS = frozenset(("answers", "resp_mime_types"))


@dataclass(frozen=True)
class Table:
    name: str
    required: tuple[str, ...]
    fields: frozenset[str]
    text_fields: frozenset[str]
    convert: Callable[[Columns], np.ndarray]


CONN = Table("conn", rows.REQUIRED, rows.FIELDS, rows.TEXT_FIELDS, rows.to_flows)


def fact_table(name: str, requests: Requests) -> Table:
    if name == "dns":
        texts = {
            "query": "question",
            "qtype_name": "record_type",
            "rcode_name": "result",
            "answers": "answers",
        }
        return _table(name, facts.lookups, texts | {"proto": "proto"})
    if name == "ssl":
        texts = {"server_name": "server_name", "ja4": "ja4"}
        return _table(name, lambda columns: facts.handshakes(columns, Protocol.TLS), texts)
    texts = {each: each for each in ("method", "host", "uri", "referrer", "user_agent")}
    return _table(name, requests.read, texts | {"resp_mime_types": "body_types"}, {"status_code": "status"})


def _table(
    name: str,
    read: Callable[[Columns], np.ndarray],
    texts: Mapping[str, str],
    numbers: Mapping[str, str] = {},
) -> Table:
    ours = _ENDS | _PORTS | dict(texts) | dict(numbers)
    return Table(
        name,
        (*_ENDS, *_PORTS),
        frozenset(ours),
        frozenset(("id.orig_h", "id.resp_h", *texts)),
        lambda columns: read({ours[theirs]: column for theirs, column in columns.items()}),
    )
