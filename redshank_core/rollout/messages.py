"""What is signed on the models topic: releases and orders."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from redshank_core.errors import first_problem
from redshank_core.incident import Time
from redshank_core.kafka import chunks
from redshank_core.kafka.records import UnreadableError
from redshank_core.model.bundle import MAX_BUNDLE_BYTES
from redshank_core.model.manifest import MANIFEST, METRICS, TRAINING
from redshank_core.rollout.reports import Stage
from redshank_core.rollout.settings import Limits
from redshank_core.settings import Name
from redshank_core.state import decode_state, encode_state
from redshank_core.versions import unknown_part

# The files, their manifest, and the archive around them.
MAX_PACKED_BYTES = MAX_BUNDLE_BYTES + 2**20
CHUNK_PREFIX = "chunk/"
LOCAL = "the local model"
Version = Annotated[str, Field(pattern=r"^[a-z]{1,16}-[0-9a-f]{16}$")]


class _Signed(BaseModel):
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    by: str = Field(max_length=200)
    time: Time = Field(default_factory=lambda: datetime.now(UTC))
    note: str = Field("", max_length=2000)


class Release(_Signed):
    """Sent after its chunks. `lineage`, `sources` and `metrics` repeat the bundle's, for lists."""

    type: Literal["release"] = "release"
    version: Version
    packed: chunks.Chunked
    chunk_hashes: tuple[str, ...] = Field(max_length=MAX_PACKED_BYTES // chunks.CHUNK_BYTES + 2)
    lineage: tuple[str, ...] = ()
    sources: dict[str, int] = Field({}, description="Rows by name.")
    metrics: dict[str, float] = Field({}, description="On the bundle's own validation rows.")

    @property
    def key(self) -> str:
        return f"release/{self.version}"


class Order(_Signed):
    """All that the detectors are to do. Only the highest serial counts, so replaying an old one is idle."""

    type: Literal["order"] = "order"
    serial: int = Field(ge=1)
    scope: str = Field(description="The topic prefix, so that one deployment's order is void in another.")
    history: tuple[Version, ...] = Field((), description="Promoted versions. The last is the current one.")
    candidate: Version | None = None
    stage: Stage | None = Field(None, description="None for a rollback.")
    segments: tuple[Name, ...] = Field((), description="The canaries.")
    limits: Limits = Limits()
    automatic: bool = False

    @property
    def key(self) -> str:
        return f"order/{self.serial}"

    @property
    def current(self) -> str | None:
        """The candidate's fallback. None is each detector's local model."""
        return self.history[-1] if self.history else None

    def describe(self) -> str:
        current = self.current or LOCAL
        if not self.candidate:
            return f"roll back to {current}"
        if self.stage is Stage.SHADOW:
            return f"shadow {self.candidate} beside {current}"
        where = ", ".join(self.segments) if self.stage is Stage.CANARY else "all segments"
        return f"run {self.candidate} on {where}, with {current} to fall back on"


_ANY: TypeAdapter[Release | Order] = TypeAdapter(Annotated[Release | Order, Field(discriminator="type")])


def read_message(body: str) -> Release | Order:
    try:
        return _ANY.validate_json(body)
    except ValidationError as error:
        problem = unknown_part(error)
        raise UnreadableError(f"it {problem}" if problem else first_problem(error)) from error


def pack(files: Mapping[str, bytes], version: str, **fields: Any) -> tuple[Release, list[bytes]]:
    arrays = {name: np.frombuffer(content, np.uint8) for name, content in sorted(files.items())}
    packed, parts = chunks.split(encode_state(arrays))
    hashes = tuple(hashlib.sha256(part).hexdigest() for part in parts)
    return Release(version=version, packed=packed, chunk_hashes=hashes, **_outline(files), **fields), parts


def unpack(release: Release, parts: list[bytes]) -> dict[str, bytes]:
    arrays = decode_state(chunks.join(release.packed, parts, MAX_PACKED_BYTES))
    return {name: np.asarray(array).tobytes() for name, array in arrays.items()}


def _outline(files: Mapping[str, bytes]) -> dict[str, Any]:
    """A bundle need not have a record of its training."""
    outline: dict[str, Any] = {"lineage": json.loads(files[MANIFEST]).get("lineage", ())}
    if TRAINING in files and METRICS in files:
        sources, figures = json.loads(files[TRAINING])["sources"], json.loads(files[METRICS])["validation"]
        outline["sources"] = {each["name"]: sum(each["counts"].values()) for each in sources}
        metrics = {name: figures["binary"][name] for name in ("accuracy", "fpr", "fnr")}
        metrics["macro_f1"] = figures["multiclass"]["macro_f1"]
        outline["metrics"] = {name: value for name, value in metrics.items() if value is not None}
    return outline
