"""Who may use the console: a file for each name, which holds a role, an expiry and a token's hash."""

import hashlib
import hmac
import json
import os
import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.service.logs import log
from redshank_core.versions import later_format

FIRST_NAME = "operator"


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


class Holder(BaseModel):
    version: Literal[1] = 1
    name: str
    role: Role
    sha256: str
    expires: AwareDatetime

    @property
    def time_left(self) -> timedelta:
        return self.expires - datetime.now(UTC)

    @property
    def expired(self) -> bool:
        return self.time_left <= timedelta(0)


class Tokens:
    """The files are read at each request, so a change needs no restart."""

    def __init__(self, state_dir: Path, days: float) -> None:
        """`days` is the life of each token that this makes."""
        self._life = timedelta(days=days)
        self._folder = state_dir / "tokens"
        self.first_token_file = state_dir / "first-token"
        self._is_new = not self._folder.exists()

    def add(self, name: str, role: Role) -> str:
        path, token = self._path(name), "rs_" + secrets.token_urlsafe(32)
        if path.exists() and not self._read(path).expired:
            raise InputError(f"{name} has a token already; revoke it first")
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._write(path, Holder(name=name, role=role, sha256=_hash(token), expires=self._expiry()))
        return token

    def date_undated(self) -> None:
        """The first release's tokens have no expiry. Their life starts now, which locks nobody out."""
        for path in self._folder.glob("*.json"):
            with suppress(InputError, OSError):
                holder = self._read(path)
                if "expires" not in json.loads(path.read_bytes()):
                    self._write(path, holder.model_copy(update={"expires": self._expiry()}))
                    log.info("token given an expiry", name=holder.name, days=self._life.days)

    def add_first(self) -> str | None:
        """Only if there never was a token. It goes to a private file, because a service's log is not one."""
        if not self._is_new:
            return None
        token = self.add(FIRST_NAME, Role.OPERATOR)
        with open(
            self.first_token_file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as stream:
            print(token, file=stream)
        return token

    def revoke(self, name: str) -> None:
        if not self._path(name).exists():
            raise InputError(f"no token is named {name}")
        self._path(name).unlink()
        if name.lower() == FIRST_NAME:
            self.first_token_file.unlink(missing_ok=True)

    def holders(self) -> list[Holder]:
        return [self._read(path) for path in sorted(self._folder.glob("*.json"))]

    def holder_of(self, token: str) -> Holder | None:
        """It may have expired. One bad file locks nobody else out, and whoever asks is not told of it."""
        digest = _hash(token).encode()
        for path in self._folder.glob("*.json"):
            try:
                holder = self._read(path)
            except (InputError, OSError) as error:
                log.warning("skipped a token", reason=str(error))
                continue
            if hmac.compare_digest(holder.sha256.encode(), digest):
                return holder
        return None

    def _path(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.@-]{0,59}", name):
            raise InputError("a token's name has up to 60 letters, digits and . @ _ -")
        return self._folder / f"{name.lower()}.json"

    def _expiry(self) -> datetime:
        return datetime.now(UTC) + self._life

    def _read(self, path: Path) -> Holder:
        """One that could not be given an expiry, as on a read-only volume, counts from its file's time."""
        stored = path.read_bytes()
        undated = {"expires": datetime.fromtimestamp(path.stat().st_mtime, UTC) + self._life}
        try:
            return Holder.model_validate(undated | json.loads(stored))
        except (ValueError, TypeError) as error:
            later = isinstance(error, ValidationError) and later_format(stored, error)
            raise InputError(f"{path} {later or 'is damaged; delete it, and add the token again'}") from error

    def _write(self, path: Path, holder: Holder) -> None:
        with write_whole(path) as stream:
            stream.write(holder.model_dump_json().encode())


def _hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
