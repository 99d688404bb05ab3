"""The buttons: each sends an action to the feedback topic. And the log of all actions."""

import csv
import io
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from redshank.console.database import Database
from redshank.console.devices import Json
from redshank.console.queries import find_causes, find_incident
from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action, Extent, Mark, Suppression, make, standing, undo
from redshank_core.feedback.marking import mark_incident
from redshank_core.feedback.topic import send_action
from redshank_core.incident import Incident
from redshank_core.kafka.alerts import Cause
from redshank_core.kafka.transport import Transport

_COLUMNS = ("time", "by", "type", "text", "note", "id", "in_force")


class _Request(BaseModel, extra="forbid"):
    target: str = Field(max_length=200, description="An incident's id; for undo, an action's.")
    note: str = Field("", max_length=2000)


class _Verdict(_Request):
    do: Literal["confirm", "dismiss"]
    category: str | None = None
    accept: bool = False


class _Suppress(_Request):
    do: Literal["suppress"]
    match: set[Literal["kinds", "src", "dest", "ports", "segment"]]
    days: float | None = Field(gt=0, le=3650)
    weekly: str | None = None


class _Undo(_Request):
    do: Literal["undo"]


Request = _Verdict | _Suppress | _Undo
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="do")])


def perform(request: Request, by: str, database: Database, cluster: Transport) -> Action:
    """Returns once the action is safe. Raises InputError."""
    action: Action
    if isinstance(request, _Undo):
        action = undo(database.actions, request.target, by, request.note)
    else:
        with database.reading() as db:
            incident, causes = find_incident(db, request.target), find_causes(db, request.target)
        if incident is None:
            raise InputError("the console no longer has this incident")
        if isinstance(request, _Suppress):
            action = _suppression(request, incident, by)
        else:
            verdict = request.model_dump(include={"category", "accept", "note"})
            verdict |= {"by": by, "attack": request.do == "confirm"}
            marked = any(isinstance(each, Mark) and each.incident == incident.id for each in database.actions)
            action = mark_incident(
                cluster, incident, map(Cause._make, causes), maybe_marked=marked, **verdict
            )
    send_action(cluster, action)
    database.add_actions([action])
    return action


def describe_actions(actions: Sequence[Action]) -> list[Json]:
    in_force, now = {action.id for action in standing(actions)}, datetime.now(UTC)
    return [
        action.model_dump(mode="json", include={"id", "time", "by", "type", "note", "incident"})
        | {
            "text": action.describe(),
            "in_force": action.id in in_force and (getattr(action, "until", None) or now) >= now,
        }
        for action in actions
    ]


def as_csv(actions: Sequence[Action]) -> str:
    text = io.StringIO()
    rows = ([_inert(str(each[column])) for column in _COLUMNS] for each in describe_actions(actions))
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([_COLUMNS, *rows])
    return text.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, and in some countries begins one at each `;`."""
    return re.sub(r"""(^|[;\t\r\n])(?=[\s"]*[=+@-])""", r"\1'", cell)


def _suppression(request: _Suppress, incident: Incident, by: str) -> Suppression:
    extent = Extent.of(incident)
    # All that it lists, or the suppression would not hide it.
    own = {
        "kinds": [incident.kind],
        "src": incident.src_ip and not extent.more_sources and extent.sources,
        "dest": incident.dest_ip and not extent.more_targets and extent.targets,
        "ports": incident.evidence.dest_port and not extent.more_ports and extent.ports,
        "segment": incident.segment,
    }
    if lacking := sorted(name for name in request.match if not own[name]):
        raise InputError(f"this incident has no single {lacking[0]} to match")
    terms = {name: own[name] for name in request.match}
    until = request.days and datetime.now(UTC) + timedelta(days=request.days)
    return make(Suppression, by=by, note=request.note, until=until, weekly=request.weekly, **terms)
