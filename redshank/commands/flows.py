"""`redshank flows`: the flows of captures with their facts, as a sensor would send them."""

import gzip
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

# First, for the reason that `scan` gives.
import numba  # noqa: F401
import numpy as np
import pyarrow as pa
import typer

from redshank.commands.options import (
    Config,
    Files,
    HomeNet,
    Patterns,
    new_app,
    refuse_overwriting,
    with_patterns,
)
from redshank.output import progress
from redshank.output.flow_facts import fact_table
from redshank.output.flow_filter import FlowFilter
from redshank.output.flow_formats import FLOW_WRITERS, FlowFormat
from redshank.read_ahead import read_ahead
from redshank.settings import load_settings
from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.flows import END_OF_INPUT, concat
from redshank_core.signals import clean_up_on_signals
from sensors.replay import Replay

app = new_app()

_ENDINGS = {".csv": FlowFormat.CSV} | dict.fromkeys((".jsonl", ".json", ".ndjson"), FlowFormat.JSON)
_GZIP_LEVEL = 3
# Flows end in another order than they begin. So many are sorted together.
_BLOCK_FLOWS = 16_384
# A pipe may be live.
_LONGEST_WAIT_SECONDS = 0.5


@app.command()
def flows(
    files: Files,
    form: Annotated[
        FlowFormat | None,
        typer.Option(
            "--format", case_sensitive=False, help="Default: by the ending of --output, else table."
        ),
    ] = None,
    host: Annotated[
        list[str] | None, typer.Option(metavar="IP", help="From or to this address or range; repeatable.")
    ] = None,
    name: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="DOMAIN", help="To, or asking for, this name or one below; repeatable."
        ),
    ] = None,
    port: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=0, max=65_535, help="From or to this port; repeatable."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Such as '2027-03-01 14:30' (UTC), or 2h for 2 hours ago."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Like --since.")] = None,
    home_net: HomeNet = None,
    patterns: Patterns = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Gzipped if it ends in .gz. Default: stdout."),
    ] = None,
    config: Config = None,
) -> None:
    """Show the flows with their names and other facts: what a sensor would send."""
    wanted = FlowFilter(host or (), name or (), port or (), since, until)
    settings = with_patterns(load_settings(config, sensor={"home_net": home_net}), patterns).sensor
    if name and not settings.names:
        raise InputError("--name can find nothing while sensor.names is false")
    refuse_overwriting([*files, *(str(path) for path in (config, *settings.patterns) if path)], output)
    replay, shown = Replay(files, settings), 0

    def tables() -> Iterator[pa.Table]:
        nonlocal shown
        blocks = read_ahead(_blocks(replay, wanted))
        for block in progress.with_progress(blocks, replay, hidden=not output and sys.stdout.isatty()):
            shown += len(block)
            yield fact_table(block)

    clean_up_on_signals()
    with ExitStack() as outputs:
        stream: Any = outputs.enter_context(write_whole(output)) if output else sys.stdout.buffer
        if output and output.suffix.lower() == ".gz":
            stream = outputs.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, stream))
        FLOW_WRITERS[form or _format_of(output)](tables(), stream)
    progress.close(replay, *([f"{shown:,} shown"] if shown != replay.tally.flows else []))


def _blocks(replay: Replay, wanted: FlowFilter) -> Iterator[np.ndarray]:
    """The last block may be empty."""
    parts, count, since, is_pipe = [], 0, time.monotonic(), replay.total_bytes is None
    for batch in replay.batches():
        if len(kept := wanted.apply(batch.flows)) or batch.watermark == END_OF_INPUT:
            parts.append(kept)
            count += len(kept)
        overdue = is_pipe and count and time.monotonic() - since > _LONGEST_WAIT_SECONDS
        if count >= _BLOCK_FLOWS or overdue or batch.watermark == END_OF_INPUT:
            block = concat(parts)
            parts, count, since = [], 0, time.monotonic()
            block = block.take(np.argsort(block["start"], kind="stable"))
            yield from np.split(block, range(2 * _BLOCK_FLOWS, len(block), 2 * _BLOCK_FLOWS))


def _format_of(output: Path | None) -> FlowFormat:
    name = output.name.lower().removesuffix(".gz") if output else ""
    return _ENDINGS.get(Path(name).suffix, FlowFormat.TABLE)
