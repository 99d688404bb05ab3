"""The console's SQLite database, and all that writes to it."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from redshank.console.rows import review_of, row_of
from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action, Mark, Suppression, Undo, read_action, without_examples
from redshank_core.feedback.suppression import Suppressor
from redshank_core.incident import Incident
from redshank_core.versions import version_problem

VERSION = 1
# SQLite's integers have 64 bits.
_LAST_REVISION = 2**62
# Lists read through every row of `incidents`, so the JSON lies in a table of its own.
_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS incidents (
    id TEXT PRIMARY KEY, revision INTEGER, received REAL, began REAL, rank INTEGER, kind TEXT, segment TEXT,
    ongoing INTEGER, review TEXT, device TEXT, source TEXT, words TEXT
);
CREATE INDEX IF NOT EXISTS by_time ON incidents (began, rank, review, ongoing, kind, segment);
CREATE INDEX IF NOT EXISTS by_rank ON incidents (rank, began);
CREATE INDEX IF NOT EXISTS by_device ON incidents (device, rank, review);
CREATE INDEX IF NOT EXISTS by_segment ON incidents (segment);
CREATE INDEX IF NOT EXISTS by_age ON incidents (received);
CREATE TABLE IF NOT EXISTS bodies (id TEXT PRIMARY KEY REFERENCES incidents ON DELETE CASCADE, json TEXT);
CREATE TABLE IF NOT EXISTS causes (
    id TEXT REFERENCES incidents ON DELETE CASCADE, opening INTEGER, revision INTEGER, part INTEGER,
    position INTEGER, PRIMARY KEY (id, opening)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS actions (id TEXT PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS places (
    topic TEXT, topic_id TEXT, part INTEGER, position INTEGER, PRIMARY KEY (topic, part)
);
-- The first release kept offsets without the topic's id. Reading the topics once more is safer.
DROP TABLE IF EXISTS positions;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_PUT = """
INSERT INTO incidents VALUES (
    :id, :revision, :received, :began, :rank, :kind, :segment, :ongoing, :review, :device, :source, :words
) ON CONFLICT (id) DO UPDATE SET
    revision = :revision, received = :received, began = :began, rank = :rank, kind = :kind,
    ongoing = :ongoing, review = :review, device = :device, source = :source, words = :words
WHERE :revision >= revision
"""
_PUT_CAUSE = """
INSERT INTO causes VALUES (?1, ?2 = 1, ?2, ?3, ?4)
ON CONFLICT (id, opening) DO UPDATE SET revision = ?2, part = ?3, position = ?4 WHERE ?2 >= revision
"""


class Database:
    """Any thread may use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writing = threading.Lock()
        # Goes up with every change, so that a page knows when to ask again.
        self.changes = 0
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                self._db.close()
                raise InputError(f"{path} is from a later release: it {version_problem(version, VERSION)}")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON;")
            self._db.executescript(_SCHEMA)
            self.actions = [
                read_action(row[0]) for row in self._db.execute("SELECT json FROM actions ORDER BY rowid")
            ]
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path}: {error}; move it away, and Kafka fills a new one") from error
        self.feedback = Suppressor(self.actions)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Sees one moment, and waits for no writer."""
        with closing(sqlite3.connect(self._path)) as db:
            db.execute("BEGIN")
            yield db

    def place(self, topic: str) -> tuple[str | None, dict[int, int]]:
        """The topic's id, and how far each partition has been read."""
        with self.reading() as db:
            rows = db.execute(
                "SELECT topic_id, part, position FROM places WHERE topic = ?", (topic,)
            ).fetchall()
        return rows[0][0] if rows else None, {part: position for _, part, position in rows}

    def note_place(self, topic: str, topic_id: str, positions: Mapping[int, int]) -> None:
        """After what it covers has been added. Adding the same again does no harm."""
        with self._writing, self._db:
            self._db.execute("DELETE FROM places WHERE topic = ?", (topic,))
            rows = [(topic, topic_id, *position) for position in positions.items()]
            self._db.executemany("INSERT INTO places VALUES (?, ?, ?, ?)", rows)

    def add_incidents(self, received: Iterable[tuple[Incident, float]]) -> None:
        with self._change():
            for incident, time in received:
                row = row_of(incident, self.feedback) | {
                    "revision": min(incident.revision, _LAST_REVISION),
                    "received": time,
                }
                if self._db.execute(_PUT, row).rowcount:
                    self._db.execute(
                        "REPLACE INTO bodies VALUES (?, ?)", (incident.id, incident.model_dump_json())
                    )

    def add_causes(self, causes: Iterable[tuple[Incident, tuple[int, int]]]) -> None:
        """Where on the features topic a stored revision came from. The first and the latest are kept."""
        with self._writing, self._db:
            rows = ((each.id, min(each.revision, _LAST_REVISION), *cause) for each, cause in causes)
            self._db.executemany(_PUT_CAUSE, rows)

    def add_actions(self, actions: Iterable[Action]) -> None:
        with self._change():
            known = {action.id: action for action in self.actions}
            fresh = {action.id: without_examples(action) for action in actions if action.id not in known}
            rows = [(action.id, action.model_dump_json()) for action in fresh.values()]
            self._db.executemany("INSERT INTO actions VALUES (?, ?)", rows)
            known |= fresh
            self.actions, self.feedback = list(known.values()), Suppressor(known.values())
            for action in fresh.values():
                self._review_again(known.get(action.target) if isinstance(action, Undo) else action)

    def prune(self, received_before: float, keep: int) -> None:
        with self._writing, self._db:
            surplus = "SELECT rowid FROM incidents ORDER BY received DESC LIMIT -1 OFFSET ?"
            gone = self._db.execute(
                f"DELETE FROM incidents WHERE received < ? OR rowid IN ({surplus})", (received_before, keep)
            )
            self.changes += gone.rowcount

    def close(self) -> None:
        with self._writing:
            self._db.close()

    @contextmanager
    def _change(self) -> Iterator[None]:
        with self._writing:
            with self._db:
                yield
            self.changes += 1

    def _review_again(self, action: Action | None) -> None:
        """Reads only the incidents that the action could touch."""
        scope: tuple[str | None, ...]
        if isinstance(action, Mark):
            where = "id = ? OR (segment = ? AND kind = ? AND source = ?)"
            scope = (action.incident, action.segment, action.kind, action.src_ip)
        elif isinstance(action, Suppression):
            where = "segment = coalesce(?, segment) AND instr(coalesce(?, kind), kind)"
            scope = (action.segment, " ".join(action.kinds) or None)
        else:
            return
        rows = self._db.execute(
            f"SELECT id, review, json FROM incidents JOIN bodies USING (id) WHERE {where}", scope
        )
        changed = [
            (review, name)
            for name, before, text in rows
            if (review := review_of(Incident.model_validate_json(text), self.feedback)) != before
        ]
        self._db.executemany("UPDATE incidents SET review = ? WHERE id = ?", changed)
