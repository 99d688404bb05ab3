"""What a person sees on standard error while files are read, and the closing line."""

import sys
from collections.abc import Iterator
from typing import TypeVar

from redshank.output.terminal import say, warn
from redshank_core.first_run import announce_compilation
from redshank_core.phrases import count
from sensors.replay import Replay

Item = TypeVar("Item")


def with_progress(items: Iterator[Item], replay: Replay, *, hidden: bool = False) -> Iterator[Item]:
    """Passes the items on, under a progress bar where there is a terminal."""
    announce_compilation(say)
    if hidden or not sys.stderr.isatty():
        yield from items
        return
    from rich import progress
    from rich.console import Console, RenderableType
    from rich.live import Live

    columns = (
        progress.TextColumn("Reading"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[tally].flows:,} flows"),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns)
    task = bar.add_task("", total=replay.total_bytes, tally=replay.tally)

    def current() -> RenderableType:
        bar.update(task, completed=replay.bytes_read)
        return bar.get_renderable()

    with Live(console=Console(stderr=True), get_renderable=current, transient=True, redirect_stdout=False):
        yield from items


def close(replay: Replay, *results: str) -> None:
    """The warnings and the closing line. Damage that stopped a file early is raised after them."""
    for warning in replay.problems.warnings:
        warn(warning)
    tally = replay.tally
    read = [
        count(number, noun)
        for number, noun in ((tally.packets, "packet"), (tally.records, "record"))
        if number
    ]
    parts = [", ".join([*read, count(tally.flows, "flow"), *results])]
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in tally.skipped.most_common())
    if reasons or not replay.problems.errors:
        parts.append(f"skipped {reasons}" if reasons else "nothing skipped")
    if tally.clock_steps:
        parts.append(f"the clock stepped back {count(tally.clock_steps, 'time')}")
    if tally.evicted:
        parts.append(f"{count(tally.evicted, 'flow')} emitted early from a full table")
    say("; ".join(parts) + ".")
    replay.problems.raise_errors()
