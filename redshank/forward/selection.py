"""Which events a destination gets. No I/O."""

from dataclasses import dataclass

from redshank.forward.settings import Destination
from redshank.output.events import HealthEvent
from redshank_core.incident import Incident, Kind, Outcome, Status

# An incident whose detector has lost its state is never closed.
_REMEMBERED = 100_000


@dataclass
class _Open:
    partition: int
    offset: int
    highest_rank: int = -1
    kind: Kind | None = None
    succeeded: bool = False


class Selection:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._open: dict[str, _Open] = {}

    def wants_health(self, event: HealthEvent) -> bool:
        return self._destination.health and (event.segment is None or self._watches(event.segment))

    def wants(self, incident: Incident, partition: int, offset: int) -> bool:
        """Call it for every revision in turn: it remembers how severe each open incident has been."""
        destination, rank = self._destination, incident.severity.rank
        if incident.status is Status.OPEN:
            self._open.pop(incident.id, None)
        known = self._open.setdefault(incident.id, _Open(partition, offset))
        # A new service may turn out to be a beacon.
        is_news = rank > known.highest_rank or incident.kind != known.kind
        # One that was critical already cannot show its success by its severity.
        succeeded = incident.outcome is Outcome.SUCCEEDED
        is_news |= succeeded and not known.succeeded
        known.succeeded |= succeeded
        known.highest_rank, known.kind = max(rank, known.highest_rank), incident.kind
        if incident.status is Status.CLOSED:
            del self._open[incident.id]
        elif len(self._open) > _REMEMBERED:
            del self._open[next(iter(self._open))]
        return (
            (is_news or destination.every_revision)
            and known.highest_rank >= destination.min_severity.rank
            and self._watches(incident.segment)
            and (not destination.kinds or incident.kind in destination.kinds)
        )

    def oldest_open(self, partition: int) -> int | None:
        """The offset from which to read again, after a restart, to remember the same."""
        return next((each.offset for each in self._open.values() if each.partition == partition), None)

    def forget_offsets(self) -> None:
        """The topic was made anew. How severe each open incident has been is still known."""
        for each in self._open.values():
            each.offset = 0

    def _watches(self, segment: str) -> bool:
        return not self._destination.segments or segment in self._destination.segments
