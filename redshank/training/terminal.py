"""What the training commands share: their flags, their notes and their progress bar."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from redshank_core.phrases import printable
from trainer.data.audit import holds_official_test_set
from trainer.data.rows import Rows

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...",
        help="UNSW-NB15 files, labelled output of `redshank features`, .toml label files, or captures.",
    ),
]
Label = Annotated[
    str | None,
    typer.Option(metavar="benign|CLASS", help="The label of every flow in the files that have none."),
]
Epochs = Annotated[
    int | None, typer.Option(metavar="N", help="Passes over the rows. Default: the profile's.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed of every random choice. Default: 0.")]


def notify(message: str) -> None:
    print(printable(message), file=sys.stderr)


def require(*libraries: str) -> None:
    """Fail as the import would, but before any data is read and without the import's wait."""
    for name in libraries:
        if importlib.util.find_spec(name) is None:
            raise ModuleNotFoundError(name=name)


def warn_of_test_set(training: Rows) -> None:
    if holds_official_test_set(training):
        notify("Warning: training on the official test set. Figures measured on it will mean nothing.")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; in a log, a line for each stage."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, shown, last_done = bar.add_task(""), "", 0

        def show(stage: str, done: int, total: int) -> None:
            nonlocal shown, last_done
            if stage != shown and not console.is_terminal:
                notify(stage)
            if done < last_done:
                bar.reset(task)
            bar.update(task, description=stage, completed=done, total=total)
            shown, last_done = stage, done

        yield show
