"""Reads pattern files."""

import functools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from redshank_core.errors import InputError, first_problem
from redshank_core.signs import Sign
from sensors.content.layout import Place

MAX_PATTERNS, MAX_FILE_BYTES = 2000, 4 * 2**20


def _member_of(codes: Any) -> Any:
    def check(name: str) -> str:
        if (spelt := name.strip().upper().replace("-", "_").replace(" ", "_")) not in codes.__members__:
            raise ValueError(f"{name!r} is none of {', '.join(map(str.lower, codes.__members__))}")
        return spelt

    return AfterValidator(check)


def _check_id(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,32}", name, re.ASCII):
        raise ValueError("must be 1 to 32 letters, digits, dots, hyphens or underscores")
    return name


_AS_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Pattern(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Annotated[str, AfterValidator(_check_id)]
    meaning: str = Field(min_length=1)
    regex: str = Field(min_length=1)
    sign: Annotated[str, _member_of(Sign)] = "EXPLOIT"
    within: Annotated[tuple[Annotated[str, _member_of(Place)], ...], _AS_LIST] = Field(
        tuple(Place.__members__), min_length=1
    )
    case_sensitive: bool = False
    matches: Annotated[tuple[str, ...], _AS_LIST] = Field(min_length=1)
    misses: Annotated[tuple[str, ...], _AS_LIST] = ()
    # Where it stands, for messages.
    origin: str = ""

    @functools.cached_property
    def places(self) -> int:
        return sum({Place[name].value for name in self.within})


@functools.cache
def built_in() -> tuple[Pattern, ...]:
    return tuple(
        each for path in sorted(Path(__file__).parent.glob("*.toml")) for each in read_patterns(path)
    )


def with_built_in(paths: Sequence[Path]) -> tuple[Pattern, ...]:
    """A user's pattern replaces the built-in one of the same id."""
    own: dict[str, Pattern] = {}
    for pattern in (each for path in dict.fromkeys(paths) for each in read_patterns(path)):
        if own.setdefault(pattern.id, pattern) is not pattern:
            raise InputError(f"{pattern.origin}: this id is used twice")
    if len(own) > MAX_PATTERNS:
        raise InputError(f"{len(own):,} patterns are more than the limit of {MAX_PATTERNS:,}")
    return (*(each for each in built_in() if each.id not in own), *own.values())


def read_patterns(path: Path) -> list[Pattern]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as that") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    entries = document.get("pattern")
    if len(document) != 1 or not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
        raise InputError(f"{path}: must hold [[pattern]] tables, and nothing else")
    return [_pattern(entry, f"{path}: pattern {entry.get('id', n)}") for n, entry in enumerate(entries, 1)]


def _pattern(entry: dict[str, Any], origin: str) -> Pattern:
    try:
        return Pattern.model_validate(entry | {"origin": origin})
    except ValidationError as error:
        raise InputError(f"{origin}: {first_problem(error)}") from error
