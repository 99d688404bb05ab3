"""`redshank devices`: the devices in captures, in a history, or on a running system."""

from pathlib import Path
from typing import Annotated

# First, for the reason that `scan` gives.
import numba  # noqa: F401
import typer

from redshank.commands.options import Config, HomeNet, Inventory, new_app
from redshank.commands.service_options import StateDir, open_topics
from redshank.device_survey import DeviceSurvey
from redshank.home_check import HomeCheck
from redshank.output import progress
from redshank.output.device_formats import DEVICE_PRINTERS, Json, device_row
from redshank.output.flow_formats import FlowFormat
from redshank.output.terminal import say
from redshank.read_ahead import read_ahead
from redshank.settings import Settings, load_settings
from redshank_core.addresses import Networks
from redshank_core.errors import InputError
from redshank_core.phrases import count
from redshank_core.signals import clean_up_on_signals
from sensors.replay import Replay

app = new_app()


@app.command()
def devices(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Captures or flow logs, as for scan.")
    ] = None,
    form: Annotated[
        FlowFormat, typer.Option("--format", case_sensitive=False, help="json and csv have a line each.")
    ] = FlowFormat.TABLE,
    home_net: HomeNet = None,
    inventory: Inventory = None,
    history: Annotated[Path | None, typer.Option(metavar="DIR", help="List those in this history.")] = None,
    brokers: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="List those that this Kafka's detectors know.")
    ] = None,
    state_dir: StateDir = None,
    config: Config = None,
) -> None:
    """List every device with its maker, name and likely type, what it serves and whom it calls."""
    if sum(map(bool, (files, history, brokers, state_dir))) != 1:
        raise InputError("give files, --history, --state-dir or --brokers, and only one of them")
    if (brokers or state_dir) and (home_net or inventory):
        raise InputError("a running system takes its home networks and its inventory from its own settings")
    settings = load_settings(config, sensor={"home_net": home_net}, detector={"inventory": inventory})
    clean_up_on_signals()
    if files:
        replay = Replay(files, settings.sensor)
        DEVICE_PRINTERS[form](rows := _in_files(replay, settings))
        progress.close(replay, count(len(rows), "device"))
        return
    if history:
        rows = _in_history(history, settings, bool(home_net))
    else:
        rows = _as_reported(config, brokers, state_dir)
    DEVICE_PRINTERS[form](rows)
    say(f"{count(len(rows), 'device')}.")


def _in_files(replay: Replay, settings: Settings) -> list[Json]:
    survey, home = DeviceSurvey(settings.detector), Networks(settings.sensor.home_net)
    home_check = HomeCheck(home)
    for batch in progress.with_progress(read_ahead(replay.batches()), replay):
        home_check.add(batch.flows)
        survey.add(settings.sensor.segment, home, batch.flows)
    replay.problems.warnings += filter(None, [home_check.warning()])
    return _rows(survey)


def _in_history(folder: Path, settings: Settings, own_home: bool) -> list[Json]:
    from redshank.history.reader import read_history

    survey = DeviceSurvey(settings.detector)
    for segment, home, batch in read_history(folder):
        survey.add(segment, Networks(settings.sensor.home_net) if own_home else home, batch.flows)
    return _rows(survey)


def _as_reported(config: Path | None, brokers: str | None, state_dir: Path | None) -> list[Json]:
    from redshank_core.kafka.overview import read_statuses
    from redshank_core.kafka.status import reported_devices

    statuses = read_statuses(open_topics(config, brokers, state_dir))
    return [device_row(*each) for each in reported_devices(statuses)]


def _rows(survey: DeviceSurvey) -> list[Json]:
    return [device_row(segment, each.as_json()) for segment, each in survey.devices()]
