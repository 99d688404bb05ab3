"""Telling what a later release wrote from what is damaged."""

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


def version_problem(found: object, newest: int) -> str | None:
    """Why a format's version cannot be read, to follow the thing's name. None from 1 to `newest`."""
    if type(found) is not int or not 0 < found < 2**31:
        return "has no valid format version"
    readable = f"1 to {newest}" if newest > 1 else "1"
    return f"has format version {found}; this release reads {readable}" if found > newest else None


def later_version(document: str | bytes | None, newest: int = 1, key: str = "version") -> str | None:
    """The same for a JSON document, and None unless it states a later version."""
    try:
        found = json.loads(document or "")[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return version_problem(found, newest) if type(found) is int and found > newest else None


def later_format(
    document: str | bytes | None, error: "ValidationError", newest: int = 1, key: str = "version"
) -> str | None:
    """Why a document failed validation, if that points to a later release and not to damage."""
    return later_version(document, newest, key) or unknown_part(error)


def unknown_part(error: "ValidationError") -> str | None:
    """A field or a kind that a later release may have added within the same version."""
    for problem in error.errors():
        field = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "")
        if problem["type"] == "extra_forbidden":
            return f"has a field {field!r:.40} that this release does not know"
        if problem["type"] == "enum":
            return f"has a value of {field} that this release does not know: {problem['input']!r:.40}"
        if problem["type"] == "union_tag_invalid":
            return f"is of a type that this release does not know: {problem['ctx']['tag']!r:.40}"
    return None
