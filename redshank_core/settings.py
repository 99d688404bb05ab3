"""What every section of the settings shares."""

import json
import os
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

# Of a segment or a sensor. Messages carry it, so settings and readers must accept the same ones.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]


class Section(BaseModel):
    """One table of the TOML file. A field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_type_it(cls, value: object, info: ValidationInfo) -> object:
        field = cls.model_fields[str(info.field_name)]
        has_own_reader = any(isinstance(each, BeforeValidator) for each in field.metadata)
        return value if has_own_reader else _understand(value, field.annotation)


def read_secret(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\r\n")


def _understand(value: Any, kind: Any) -> object:
    """A choice in any case, a path from `~`, and a list or table as the text of a variable or flag."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Annotated, Union, UnionType):
        return _understand(value, parts[0])
    if origin in (tuple, frozenset):
        return _understand_list(value, parts[0])
    if kind is Path and isinstance(value, str | Path):
        return os.path.expanduser(value)  # noqa: PTH111
    if not isinstance(value, str):
        return value
    if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        return next((choice for choice in parts or kind if choice.lower() == value.strip().lower()), value)
    is_table = origin is dict or (isinstance(kind, type) and issubclass(kind, BaseModel))
    return json.loads(value) if is_table and value.startswith("{") else value


def _understand_list(value: Any, item: Any) -> object:
    if isinstance(value, str):
        # An IPv6 broker begins with a bracket too.
        is_json = value.startswith("[") and value.endswith("]")
        value = json.loads(value) if is_json else [*filter(None, map(str.strip, value.split(",")))]
    if not isinstance(value, list | tuple):
        return value
    if item is not Path and all(isinstance(entry, str) for entry in value):
        value = " ".join(value).replace(",", " ").split()
    return [_understand(entry, item) for entry in value]
