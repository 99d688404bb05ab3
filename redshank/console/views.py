"""The data behind each view of the page."""

from redshank.console.actions import describe_actions
from redshank.console.database import Database
from redshank.console.devices import Json, list_devices
from redshank.console.feed import Feed
from redshank.console.queries import Filter, devices_involved, find_incident, find_incidents, page_of
from redshank.console.rows import review_of
from redshank_core.kafka.overview import Overview
from redshank_core.kafka.problems import Problem, is_blinding, is_silent
from redshank_core.kafka.status import Status, reported_devices

_DEVICE_WORDS = ("name", "ip", "mac", "owner", "segment", "vendor", "brand", "type")


class Views:
    """Each view takes the page's filter, of which most use little."""

    def __init__(self, database: Database, feed: Feed) -> None:
        self._database, self._feed = database, feed
        self._overview: Overview | None = None
        self._outage: Problem | None = None
        self._statuses: list[Status] = []

    def take_news(self, seen: Overview | Problem, statuses: list[Status]) -> None:
        if isinstance(seen, Problem):
            self._outage = seen
        else:
            self._overview, self._outage, self._statuses = seen, None, statuses

    def pulse(self, _: Filter) -> Json:
        """What every view shows, and whether to ask for more."""
        problems = [self._outage] if self._outage else self._overview.problems if self._overview else []
        return {
            "changes": self._database.changes,
            "looked": self._overview and self._overview.time,
            "catching_up": self._feed.catching_up,
            "sensors": self._overview and len(self._overview.sensors),
            "problems": [
                each.model_dump() | {"blinding": is_blinding(each)} for each in problems if each.current
            ],
        }

    def incidents(self, wanted: Filter) -> Json:
        with self._database.reading() as db:
            return find_incidents(db, wanted)

    def incident(self, wanted: Filter) -> Json | None:
        with self._database.reading() as db:
            incident = find_incident(db, wanted.q)
        if incident is None:
            return None
        feedback = self._database.feedback
        hidden_by = feedback.apply(incident).suppressed_by
        log = describe_actions(self._database.actions)
        return incident.model_dump(mode="json") | {
            "review": review_of(incident, feedback),
            "actions": [
                each for each in log if each.get("incident") == incident.id or each["id"] == hidden_by
            ],
        }

    def devices(self, wanted: Filter) -> Json:
        with self._database.reading() as db:
            devices = list_devices(reported_devices(self._statuses), devices_involved(db))
        found = [
            each for each in devices if wanted.device in (None, each["key"]) and _mentions(each, wanted.q)
        ]
        return _paged(found, wanted)

    def fleet(self, _: Filter) -> Json:
        if self._overview is None:
            return {"time": None}
        overview, fleet = self._overview, self._overview.model_dump(mode="json")
        for group in ("sensors", "workers"):
            for described, status in zip(fleet[group], getattr(overview, group), strict=True):
                described["silent"] = is_silent(status, overview.time)
        return fleet

    def models(self, wanted: Filter) -> Json:
        return self.fleet(wanted) | {"catalogue": self._feed.models}

    def actions(self, wanted: Filter) -> Json:
        log = describe_actions(self._database.actions)[::-1]
        return _paged([each for each in log if wanted.show == "all" or each["in_force"]], wanted)


def _mentions(device: Json, query: str) -> bool:
    words = " ".join(device[field] or "" for field in _DEVICE_WORDS).lower()
    return all(word in words for word in query.lower().split())


def _paged(items: list[Json], wanted: Filter) -> Json:
    page = page_of(wanted.page, len(items))
    return page | {"items": items[(page["page"] - 1) * page["size"] : page["page"] * page["size"]]}
