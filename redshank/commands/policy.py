"""`redshank policy`: a first policy, drafted from what was seen."""

import sys
from pathlib import Path
from typing import Annotated

# First, for the reason that `scan` gives.
import numba  # noqa: F401
import typer

from detector.policy.draft import Draft
from redshank.commands.options import Config, HomeNet, Since, Until, new_app, refuse_overwriting
from redshank.home_check import HomeCheck
from redshank.output import progress
from redshank.output.terminal import say
from redshank.settings import load_settings
from redshank_core.addresses import Networks
from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.first_run import announce_compilation
from redshank_core.phrases import count
from sensors.replay import Replay

app = new_app()


@app.callback()
def policy() -> None:
    """Draft a policy. `scan --policy` applies one, and `config check --policy` checks it."""


@app.command()
def draft(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE...", help="Captures or flow logs, as for scan.")
    ] = None,
    history: Annotated[Path | None, typer.Option(metavar="DIR", help="Draft from this history.")] = None,
    segment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this segment of the history.")
    ] = None,
    since: Since = None,
    until: Until = None,
    home_net: HomeNet = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.toml", help="A new file. Default: stdout.")
    ] = None,
    config: Config = None,
) -> None:
    """Write a policy that allows what the captures or the history show, and little else."""
    from redshank.output.flow_filter import FlowFilter

    if bool(files) == bool(history):
        raise InputError("give either captures or --history DIR")
    if segment and not history:
        raise InputError("--segment picks a segment of --history")
    refuse_overwriting(files or [], output)
    if output and output.is_file():
        raise InputError(f"{output} exists, and may hold your edits; write to another file")
    wanted, settings = (
        FlowFilter(since=since, until=until),
        load_settings(config, sensor={"home_net": home_net}),
    )
    drafted, home = Draft(), Networks(settings.sensor.home_net)
    if history:
        from redshank.history.reader import read_history

        announce_compilation(say)
        for name, stored_home, batch in read_history(history, wanted.since, wanted.until):
            if segment in (None, name):
                drafted.add(name, home if home_net else stored_home, wanted.apply(batch.flows))
    else:
        replay, check = Replay(files or [], settings.sensor), HomeCheck(home)
        for batch in progress.with_progress(replay.batches(), replay):
            check.add(batch.flows)
            drafted.add(settings.sensor.segment, home, wanted.apply(batch.flows))
        replay.problems.warnings += filter(None, [check.warning()])
    text = drafted.text().encode()
    if output:
        with write_whole(output) as stream:
            stream.write(text)
    else:
        sys.stdout.buffer.write(text)
    rules = f"{count(text.count(b'[[rule]]'), 'rule')} drafted"
    if history:
        say(f"{rules}.")
    else:
        progress.close(replay, rules)
