"""Questions to the database. web/snapshot.js answers the same ones in a report."""

import json
import math
import sqlite3
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from redshank.console.devices import Json
from redshank.console.rows import PAGE_SIZE, TIMELINE_BARS, TIMELINE_STEPS
from redshank_core.incident import Device, Incident, Kind, Severity

_ACTIVE = "review IN ('new', 'confirmed')"
_SHOWN = {"active": _ACTIVE, "ongoing": f"ongoing AND {_ACTIVE}", "all": "1"}


class Filter(BaseModel, extra="forbid", allow_inf_nan=False):
    q: str = Field("", max_length=200)
    severity: Severity | None = None
    kind: Kind | None = None
    segment: str | None = None
    device: str | None = None
    show: Literal["active", "ongoing", "new", "confirmed", "dismissed", "suppressed", "all"] = "active"
    since: float | None = None
    until: float | None = None
    sort: Literal["newest", "severity"] = "newest"
    page: int = Field(1, ge=1, le=10**9)


def find_incidents(db: sqlite3.Connection, wanted: Filter) -> Json:
    """A page of them, with their timeline. `counts` has each severity's, whichever one is asked for."""
    where, values = _conditions(wanted)
    edge = f"SELECT began FROM incidents WHERE {where} ORDER BY began {{}} LIMIT 1"
    first, last = ((db.execute(edge.format(way), values).fetchone() or [0])[0] for way in ("ASC", "DESC"))
    step = next(step for step in TIMELINE_STEPS if (last - first) / step < TIMELINE_BARS - 1)
    start = math.floor(first / step) * step
    bars = [[0] * len(Severity) for _ in range(int((last - start) / step) + 1)]
    grouped = (
        f"SELECT CAST((began - ?) / ? AS INTEGER), rank, count(*) FROM incidents WHERE {where} GROUP BY 1, 2"
    )
    for bar, rank, count in db.execute(grouped, [start, step, *values]):
        bars[bar][rank] = count
    counts = [sum(column) for column in zip(*bars, strict=True)]
    total = counts[wanted.severity.rank] if wanted.severity else sum(counts)
    if wanted.severity:
        where += f" AND rank = {wanted.severity.rank}"
    page = page_of(wanted.page, total)
    order = "rank DESC, began DESC" if wanted.sort == "severity" else "began DESC"
    listed = f"SELECT id, review FROM incidents WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?"
    rows = db.execute(listed, [*values, PAGE_SIZE, (page["page"] - 1) * PAGE_SIZE]).fetchall()
    return page | {
        "items": [json.loads(_body(db, name) or "") | {"review": review} for name, review in rows],
        "counts": counts,
        "timeline": {"start": start, "step": step, "bars": bars},
        "segments": [row[0] for row in db.execute("SELECT DISTINCT segment FROM incidents ORDER BY 1")],
    }


def page_of(page: int, total: int) -> Json:
    """A page past the end is the last."""
    return {"total": total, "size": PAGE_SIZE, "page": max(min(page, math.ceil(total / PAGE_SIZE)), 1)}


def find_incident(db: sqlite3.Connection, name: str) -> Incident | None:
    text = _body(db, name)
    return Incident.model_validate_json(text) if text else None


def find_causes(db: sqlite3.Connection, name: str) -> list[tuple[int, int]]:
    return db.execute("SELECT part, position FROM causes WHERE id = ? ORDER BY revision", (name,)).fetchall()


def devices_involved(db: sqlite3.Connection) -> Iterator[tuple[str, Device, int, int]]:
    """Each device's incidents by severity. A device is described as in its latest one."""
    groups = (
        f"SELECT max(rowid), rank, sum({_ACTIVE}) FROM incidents WHERE device NOT NULL GROUP BY device, rank"
    )
    described = "SELECT segment, json_extract(json, '$.device') FROM incidents JOIN bodies USING (id)"
    for latest, rank, count in sorted(db.execute(groups), reverse=True):
        segment, device = db.execute(f"{described} WHERE incidents.rowid = ?", (latest,)).fetchone()
        yield segment, Device.model_validate_json(device), rank, count


def _body(db: sqlite3.Connection, name: str) -> str | None:
    return next((row[0] for row in db.execute("SELECT json FROM bodies WHERE id = ?", (name,))), None)


def _conditions(wanted: Filter) -> tuple[str, list[Any]]:
    terms: list[tuple[str, Any]] = [
        ("kind = ?", wanted.kind),
        ("segment = ?", wanted.segment),
        ("device = ?", wanted.device),
        ("began >= ?", wanted.since),
        ("began < ?", wanted.until),
        ("review = ?", None if wanted.show in _SHOWN else wanted.show),
        *(("instr(words, ?)", word) for word in wanted.q.lower().split()),
    ]
    given = [(term, value) for term, value in terms if value is not None]
    where = " AND ".join([_SHOWN.get(wanted.show, "1"), *(term for term, _ in given)])
    return where, [value for _, value in given]
