"""A destination's place in the alerts topic, and what keeps it."""

from collections.abc import Iterable
from typing import Literal, Protocol

from pydantic import BaseModel, ValidationError

from redshank_core.errors import InputError
from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.topics import Topic
from redshank_core.versions import later_format


class Place(BaseModel, frozen=True):
    # All before this has been delivered.
    offset: int = 0
    # Where the oldest incident that is still open began.
    recall_from: int = 0


class Places(BaseModel):
    version: Literal[1] = 1
    kind: Literal["bookmark"] = "bookmark"
    topic_id: str | None = None
    partitions: dict[int, Place]


class PlaceStore(Protocol):
    def read(self, partitions: range) -> Places | None: ...

    def write(self, places: Places) -> None:
        """If it fails, the next makes up for it."""

    def close(self) -> None: ...


def places_message(destination: str, places: Places) -> Outgoing:
    return Outgoing(Topic.STATUS, _key(destination), places.model_dump_json().encode())


def find_places(destination: str, statuses: Iterable[Record]) -> Places | None:
    places, problem = None, None
    for record in statuses:
        try:
            if record.key == _key(destination):
                places, problem = Places.model_validate_json(record.value or b""), None
        except ValidationError as error:
            problem = later_format(record.value, error)
    if problem:
        raise InputError(f"the bookmark of {destination} {problem}")
    return places


def _key(destination: str) -> bytes:
    return f"bookmark/{destination}".encode()
