"""`redshank scan`: captures to incidents, in one process."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from detector.baselines_file import load_baselines, save_baselines
from detector.stage import Detector
from redshank.commands.options import Config, Files, HomeNet, Model, Segment, new_app, refuse_overwriting
from redshank.home_check import HomeCheck
from redshank.output import progress
from redshank.output.incident_table import print_incident_table
from redshank.pipeline import features_of
from redshank.settings import load_settings
from redshank_core.addresses import Networks
from redshank_core.files import write_whole
from redshank_core.incident import Incident
from redshank_core.model.bundle import load_bundle
from sensors.replay import Replay

app = new_app()


class IncidentFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


@app.command()
def scan(
    files: Files,
    form: Annotated[
        IncidentFormat, typer.Option("--format", case_sensitive=False, help="json has a line per incident.")
    ] = IncidentFormat.TABLE,
    home_net: HomeNet = None,
    segment: Segment = None,
    model: Model = None,
    verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write each flow's features and verdict.")
    ] = None,
    inventory: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Your devices' names, owners and criticality.")
    ] = None,
    baselines_in: Annotated[
        Path | None, typer.Option("--load-baselines", metavar="FILE", help="Start from what a scan learnt.")
    ] = None,
    baselines_out: Annotated[
        Path | None, typer.Option("--save-baselines", metavar="FILE", help="Keep what this scan learns.")
    ] = None,
    config: Config = None,
) -> None:
    """Find incidents in captures. Several files are one segment, merged by time."""
    settings = load_settings(
        config,
        sensor={"home_net": home_net, "segment": segment},
        detector={"model": model, "inventory": inventory},
    )
    refuse_overwriting(files, verdicts, baselines_out)
    replay = Replay(files, settings.sensor)
    detector = Detector(load_bundle(settings.detector.model), settings.detector)
    if baselines_in:
        load_baselines(detector, settings.sensor.segment, baselines_in)
    home = Networks(settings.sensor.home_net)
    home_check = HomeCheck(home)
    latest: dict[str, Incident] = {}
    with ExitStack() as outputs:
        if verdicts:
            # Arrow is slow to import, and a plain scan does without it.
            from redshank.output.flow_table import flow_table
            from redshank.output.table_writers import TABLE_WRITERS, TableFormat

            stream = outputs.enter_context(write_whole(verdicts))
            write = outputs.enter_context(TABLE_WRITERS[TableFormat.CSV](stream))
        for batch in progress.with_progress(features_of(replay), replay):
            home_check.add(batch.flows)
            detection = detector.process(settings.sensor.segment, home, batch)
            latest.update((incident.id, incident) for incident in detection.incidents)
            if verdicts:
                write(flow_table(batch, detection.verdicts))
    incidents = sorted(latest.values(), key=lambda incident: (incident.first_seen, incident.id))
    if form is IncidentFormat.TABLE:
        print_incident_table(incidents)
    else:
        for incident in incidents:
            print(incident.model_dump_json(), flush=True)
    if baselines_out:
        save_baselines(detector, settings.sensor.segment, baselines_out)
    if warning := home_check.warning():
        progress.warn(warning)
    progress.close(replay, progress.counted(len(incidents), "incident"))
