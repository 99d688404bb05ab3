"""The one error that a user can fix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Bad input or settings. The message is one line that names the cause; commands exit with 2."""


def first_problem(error: "ValidationError") -> str:
    """The field and what is wrong with it, without its value."""
    problem = error.errors()[0]
    field = ".".join(part for part in problem["loc"] if isinstance(part, str))
    return (field and f"{field}: ") + problem["msg"].removeprefix("Value error, ")
