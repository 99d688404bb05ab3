"""The alerts topic: one JSON incident a message, keyed by its id."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import ValidationError

from redshank_core.errors import first_problem
from redshank_core.incident import Incident
from redshank_core.kafka.records import Outgoing, Record, UnreadableError
from redshank_core.kafka.topics import Topic
from redshank_core.versions import later_format

# A Kafka header that is the same when a detector repeats a message after a crash, and only then.
ORIGIN = "origin"
_INPUT_PARTITION, _INPUT_OFFSET = "input-partition", "input-offset"
_REMEMBERED_ORIGINS = 100_000


class Cause(NamedTuple):
    """The message of the features topic that brought a revision about."""

    partition: int
    offset: int


def alert_message(incident: Incident, origin: str, cause: Record | None = None) -> Outgoing:
    headers = {_INPUT_PARTITION: str(cause.partition), _INPUT_OFFSET: str(cause.offset)} if cause else {}
    headers[ORIGIN] = origin
    return Outgoing(Topic.ALERTS, incident.id, incident.model_dump_json().encode(), headers=headers)


def read_incident(record: Record) -> Incident:
    try:
        return Incident.model_validate_json(record.value or b"")
    except ValidationError as error:
        if problem := later_format(record.value, error, key="schema_version"):
            raise UnreadableError(f"the incident {problem}") from error
        raise UnreadableError(f"not an incident: {first_problem(error)}") from error


def cause_of(record: Record) -> Cause | None:
    partition, offset = record.number(_INPUT_PARTITION), record.number(_INPUT_OFFSET)
    return None if partition is None or offset is None else Cause(partition, offset)


def without_repeats(records: Iterable[Record]) -> Iterator[Record]:
    seen: OrderedDict[int, None] = OrderedDict()
    for record in records:
        mark = hash((record.headers.get(ORIGIN), record.value))
        if mark not in seen:
            seen[mark] = None
            if len(seen) > _REMEMBERED_ORIGINS:
                seen.popitem(last=False)
            yield record
