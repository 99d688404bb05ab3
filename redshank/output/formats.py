"""The formats in which an event is one line."""

import json
from collections.abc import Callable
from enum import StrEnum

from redshank.output.eve import eve
from redshank.output.events import Event
from redshank.output.ocsf import ocsf


class IncidentFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    EVE = "eve"
    OCSF = "ocsf"


_COMPACT = json.JSONEncoder(separators=(",", ":")).encode
LINE_FORMATS: dict[str, Callable[[Event], str]] = {
    IncidentFormat.JSON: lambda event: event.model_dump_json(),
    IncidentFormat.EVE: lambda event: _COMPACT(eve(event)),
    IncidentFormat.OCSF: lambda event: _COMPACT(ocsf(event)),
}
