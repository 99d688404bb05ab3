"""`redshank flows`: the flows of captures or of a history, with their facts."""

import gzip
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import numpy as np
import pyarrow as pa
import typer

from redshank.commands.options import (
    Config,
    HomeNet,
    Patterns,
    Since,
    Until,
    new_app,
    refuse_overwriting,
    with_patterns,
)
from redshank.output.flow_facts import fact_table
from redshank.output.flow_filter import FlowFilter
from redshank.output.flow_formats import FLOW_WRITERS, FlowFormat
from redshank.output.terminal import say
from redshank.read_ahead import read_ahead
from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.flows import END_OF_INPUT, concat
from redshank_core.phrases import count
from redshank_core.signals import clean_up_on_signals

if TYPE_CHECKING:
    from sensors.replay import Replay
    from sensors.settings import SensorSettings

app = new_app()

_ENDINGS = {".csv": FlowFormat.CSV} | dict.fromkeys((".jsonl", ".json", ".ndjson"), FlowFormat.JSON)
_GZIP_LEVEL = 3
# Flows end in another order than they begin. So many are sorted together.
_BLOCK_FLOWS = 16_384
# A pipe may be live.
_LONGEST_WAIT_SECONDS = 0.5


@app.command()
def flows(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="What `scan` reads. Leave out with --history."),
    ] = None,
    history: Annotated[Path | None, typer.Option(metavar="DIR", help="Read this stored history.")] = None,
    sql: Annotated[
        str | None, typer.Option(metavar="QUERY", help="With --history: one SELECT on the table `flows`.")
    ] = None,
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
    since: Since = None,
    until: Until = None,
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
    form = form or _format_of(output)
    if sql is not None and not history:
        raise InputError("--sql needs --history DIR, which `redshank scan --history DIR` fills")
    if sql is not None and (host or name or port or since or until):
        raise InputError("--sql takes no filters; put them in its WHERE")
    if bool(files) == bool(history):
        raise InputError("give either files, or --history DIR")
    if history:
        if home_net or patterns:
            raise InputError("--home-net and --patterns are for captures, and cannot change a history")
        if output and output.resolve().is_relative_to(history.resolve()):
            raise InputError(f"{output} lies in the history; write to another file")
        refuse_overwriting([str(config)] if config else [], output)
        _from_history(history, wanted, sql, form, output)
    elif files:
        # Imported late, as a history is read without them. Numba is first, for the reason that `scan` gives.
        import numba  # noqa: F401

        from redshank.settings import load_settings

        settings = with_patterns(load_settings(config, sensor={"home_net": home_net}), patterns).sensor
        if name and not settings.names:
            raise InputError("--name can find nothing while sensor.names is false")
        refuse_overwriting([*files, *(str(path) for path in (config, *settings.patterns) if path)], output)
        _from_files(files, settings, wanted, form, output)


def _from_files(
    files: list[str], settings: "SensorSettings", wanted: FlowFilter, form: FlowFormat, output: Path | None
) -> None:
    from redshank.output import progress
    from sensors.replay import Replay

    replay = Replay(files, settings)
    blocks = read_ahead(_blocks(replay, wanted))
    shown = _write(
        progress.with_progress(blocks, replay, hidden=not output and sys.stdout.isatty()), form, output
    )
    progress.close(replay, *([f"{shown:,} shown"] if shown != replay.tally.flows else []))


def _from_history(
    folder: Path, wanted: FlowFilter, sql: str | None, form: FlowFormat, output: Path | None
) -> None:
    from redshank.history.search import search
    from redshank.history.sql import run_sql
    from redshank.output.result_formats import write_result

    if sql is None:
        with closing(search(folder, wanted)) as blocks:
            say(f"{count(_write(blocks, form, output), 'flow')}.")
        return
    with run_sql(folder, sql) as result, _opened(output) as stream:
        rows = write_result(result, form, stream)
    say(f"{count(rows, 'row')}.")


def _write(blocks: Iterator[np.ndarray], form: FlowFormat, output: Path | None) -> int:
    shown = 0

    def tables() -> Iterator[pa.Table]:
        nonlocal shown
        for block in blocks:
            shown += len(block)
            yield fact_table(block)

    with _opened(output) as stream:
        FLOW_WRITERS[form](tables(), stream)
    return shown


@contextmanager
def _opened(output: Path | None) -> Iterator[BinaryIO]:
    clean_up_on_signals()
    with ExitStack() as outputs:
        stream: Any = outputs.enter_context(write_whole(output)) if output else sys.stdout.buffer
        if output and output.suffix.lower() == ".gz":
            stream = outputs.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, stream))
        yield stream


def _blocks(replay: "Replay", wanted: FlowFilter) -> Iterator[np.ndarray]:
    """The last block may be empty."""
    parts, held, since, is_pipe = [], 0, time.monotonic(), replay.total_bytes is None
    for batch in replay.batches():
        if len(kept := wanted.apply(batch.flows)) or batch.watermark == END_OF_INPUT:
            parts.append(kept)
            held += len(kept)
        overdue = is_pipe and held and time.monotonic() - since > _LONGEST_WAIT_SECONDS
        if held >= _BLOCK_FLOWS or overdue or batch.watermark == END_OF_INPUT:
            block = concat(parts)
            parts, held, since = [], 0, time.monotonic()
            block = block.take(np.argsort(block["start"], kind="stable"))
            yield from np.split(block, range(2 * _BLOCK_FLOWS, len(block), 2 * _BLOCK_FLOWS))


def _format_of(output: Path | None) -> FlowFormat:
    name = output.name.lower().removesuffix(".gz") if output else ""
    return _ENDINGS.get(Path(name).suffix, FlowFormat.TABLE)
