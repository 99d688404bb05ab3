"""The messages of the flows and features topics."""

import functools
import json
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from redshank_core.addresses import Networks
from redshank_core.errors import InputError, first_problem
from redshank_core.features import CATEGORICAL, COLUMN, FEATURE_NAMES
from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT, FLOW, SECOND, Family
from redshank_core.kafka.arrow import Columns, write_columns
from redshank_core.kafka.records import UnreadableError
from redshank_core.settings import Name
from redshank_core.vocabulary import PROTO_NAMES, SERVICE_NAMES, STATE_NAMES

FORMAT_VERSION = 1
# So many rows fit in a message even if they do not compress at all.
_ROW_BYTES = 900_000
MAX_FLOW_ROWS = _ROW_BYTES // FLOW.itemsize
MAX_FEATURE_ROWS = _ROW_BYTES // (FLOW.itemsize + 8 * len(FEATURE_NAMES))

# Kafka headers, added as a message is sent.
SENT_MS = "sent-ms"
MOVED_FROM = "moved-from"
REPLAYED = "replayed"

_MAX_HEADER_BYTES = 32_768
_LATEST_SECOND = (2**63 - 1) // SECOND
_FEATURE_COLUMNS = [f"feature.{name}" for name in FEATURE_NAMES]
_FLOW_COLUMNS = {name: FLOW[name] for name in FLOW.names or ()}
# Each column costs some 100 bytes and 10 microseconds, and a quiet segment sends a few flows every second.
# So a small batch has its rows whole in one column. Without padding, which could hold stray memory.
_COLUMNS_FROM_ROWS = 128
PACKED_FLOW = np.dtype(list(_FLOW_COLUMNS.items()))
_WHOLE_FLOW = np.dtype(f"S{PACKED_FLOW.itemsize}")
_WHOLE_FEATURES = np.dtype(f"S{8 * len(FEATURE_NAMES)}")
_CODE_LIMITS = {
    "family": len(Family),
    "proto": len(PROTO_NAMES),
    "service": len(SERVICE_NAMES),
    "state": len(STATE_NAMES),
}

Count = Annotated[int, Field(ge=0, le=2**62)]
Text = Annotated[str, Field(max_length=300)]


class _Part(BaseModel):
    # Unknown keys are ignored, so that a later release can add some without a new version.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class SensorCounters(_Part):
    """Since the sensor started. All but `flows` and `one_way_share` are of the whole sensor."""

    packets: Count = 0
    records: Count = 0
    flows: Count = 0
    kernel_drops: Count = 0
    spool_drops: Count = Field(0, description="Flows that a full spool dropped.")
    spool_bytes: Count = 0
    lost_logs: Count = Field(0, description="Files of a followed log whose last rows could not be read.")
    evicted: Count = 0
    clock_steps: Count = 0
    restarts: Count = Field(0, description="Times that the capture had to be started again.")
    skipped: dict[Text, Count] = Field({}, max_length=64)
    idle_seconds: Count = Field(0, description="Since the last packet or record.")
    one_way_share: float = Field(0, ge=0, le=1, description="Of recent TCP conversations.")
    problem: Text = Field("", description="Why the sensor cannot capture now.")

    @property
    def losses(self) -> dict[str, int]:
        return self.model_dump(include={"kernel_drops", "spool_drops", "lost_logs"})


class Header(_Part):
    version: Literal[1] = 1
    segment: Name
    boot: Name = Field(description="Names the stream that `sequence` counts in.")
    sequence: Count
    watermark: int = Field(ge=BEFORE_INPUT, le=END_OF_INPUT)
    home_net: tuple[Text, ...] = Field(min_length=1, max_length=256)

    @property
    def home(self) -> Networks:
        return _networks(self.home_net)


class FlowHeader(Header):
    """A batch with no flows that is not the `last` is a heartbeat, and bears the next batch's number."""

    sensor: Name
    live: bool
    last: bool = False
    counters: SensorCounters = SensorCounters()


class FeatureHeader(Header):
    left_sensor: float = Field(description="When the oldest of these flows did, in epoch seconds.")


AnyHeader = TypeVar("AnyHeader", bound=Header)


@dataclass(frozen=True)
class Batch(Generic[AnyHeader]):
    header: AnyHeader
    flows: np.ndarray
    # The features; no columns on the flows topic.
    values: np.ndarray


def encode_batch(header: Header, flows: np.ndarray, values: np.ndarray | None = None) -> bytes:
    """A batch of no rows has no columns either, which keeps heartbeats small."""
    columns: dict[str, np.ndarray] = {}
    if len(flows) >= _COLUMNS_FROM_ROWS:
        columns = {name: flows[name] for name in _FLOW_COLUMNS}
        if values is not None:
            columns |= zip(_FEATURE_COLUMNS, np.ascontiguousarray(values.T), strict=True)
    elif len(flows):
        columns["flow"] = flows.astype(PACKED_FLOW).view(_WHOLE_FLOW)
        if values is not None:
            columns["features"] = values.ravel().view(_WHOLE_FEATURES)
    return write_columns(header.model_dump_json().encode(), columns)


def decode_flows(value: bytes | None) -> Batch[FlowHeader]:
    columns = Columns(value or b"")
    header = _read_header(columns, FlowHeader)
    if header.watermark > _LATEST_SECOND:
        raise UnreadableError("the watermark is no possible time")
    flows = _read_flows(columns, MAX_FLOW_ROWS)
    return Batch(header, flows, np.empty((len(flows), 0)))


def decode_features(value: bytes | None) -> Batch[FeatureHeader]:
    columns = Columns(value or b"")
    header = _read_header(columns, FeatureHeader)
    if _LATEST_SECOND < header.watermark < END_OF_INPUT:
        raise UnreadableError("the watermark is no possible time")
    flows = _read_flows(columns, MAX_FEATURE_ROWS)
    values = _read_values(columns)
    for name, names in CATEGORICAL.items():
        codes = values[:, COLUMN[name]]
        if not ((codes >= 0) & (codes < len(names))).all():
            raise UnreadableError(f"feature {name} has a code that this release does not know")
    return Batch(header, flows, values)


def _read_values(columns: Columns) -> np.ndarray:
    if "features" in columns:
        whole = columns.column("features", _WHOLE_FEATURES)
        return whole.view(np.float64).reshape(-1, len(FEATURE_NAMES)).copy()
    values = np.empty((len(FEATURE_NAMES), columns.rows))
    for row, name in zip(values, _FEATURE_COLUMNS if columns.rows else (), strict=False):
        row[:] = columns.column(name, values.dtype)
    return np.ascontiguousarray(values.T)


def _read_header(columns: Columns, model: type[AnyHeader]) -> AnyHeader:
    if len(columns.header) > _MAX_HEADER_BYTES:
        raise UnreadableError(f"the header is larger than the limit of {_MAX_HEADER_BYTES:,} bytes")
    try:
        document: Any = json.loads(columns.header)
        version = document["version"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnreadableError("an Arrow stream without Redshank's header") from error
    if version != FORMAT_VERSION:
        raise UnreadableError(f"has format version {version!r:.20}; this release reads {FORMAT_VERSION}")
    try:
        header = model.model_validate(document)
        _networks(header.home_net)
    except ValidationError as error:
        raise UnreadableError(f"header field {first_problem(error)}") from error
    except InputError as error:
        raise UnreadableError("header field home_net: not a list of address ranges") from error
    return header


def _read_flows(columns: Columns, max_rows: int) -> np.ndarray:
    if columns.rows > max_rows:
        raise UnreadableError(f"has {columns.rows:,} rows; the limit is {max_rows:,}")
    flows = np.zeros(columns.rows, FLOW)
    if not columns.rows:
        return flows
    if "flow" in columns:
        packed = columns.column("flow", _WHOLE_FLOW).view(PACKED_FLOW)
        read = {name: packed[name] for name in _FLOW_COLUMNS}
    else:
        read = {name: columns.column(name, dtype) for name, dtype in _FLOW_COLUMNS.items()}
    released = read["released"]
    if released[0] < 0 or released[-1] > _LATEST_SECOND or (released[1:] < released[:-1]).any():
        raise UnreadableError("column released is out of order or out of range")
    for name, limit in _CODE_LIMITS.items():
        if read[name].max() >= limit:
            raise UnreadableError(f"column {name} has a code that this release does not know")
    for name in ("start", "end", "spkts", "dpkts", "sbytes", "dbytes"):
        if read[name].min() < 0:
            raise UnreadableError(f"column {name} is negative")
    for name, column in read.items():
        flows[name] = column
    return flows


@functools.lru_cache(maxsize=4096)
def _networks(cidrs: tuple[str, ...]) -> Networks:
    return Networks(cidrs)
