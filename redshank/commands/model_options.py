"""Flags of the commands that sign, trust or are recorded."""

import getpass
import os
from pathlib import Path
from typing import Annotated

import typer

Key = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The private key. Default: models.signing_key.")
]
Trust = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE.pub", help="A public key to trust; repeatable. Default: models.trusted_keys."),
]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who is recorded. Default: your login name.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]


def who(given: str | None) -> str:
    try:
        return given or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
