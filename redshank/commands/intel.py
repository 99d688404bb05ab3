"""`redshank intel`: a new list against the flows of the past."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from detector.catalogue import Catalogue
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.commands.options import Config, Since, Until, new_app
from redshank.history.reader import read_history
from redshank.incident_list import IncidentList
from redshank.output.flow_filter import FlowFilter
from redshank.output.formats import IncidentFormat
from redshank.output.revisions import print_incidents
from redshank.output.terminal import say
from redshank.settings import load_settings
from redshank_core.errors import InputError
from redshank_core.features import FEATURE_NAMES, FeatureBatch
from redshank_core.model.bundle import load_bundle
from redshank_core.model.verdicts import Verdicts
from redshank_core.phrases import count

app = new_app()


@app.command()
def intel(
    lists: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Lists, as `scan --intel` takes them.")
    ],
    history: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: that of the settings.")
    ] = None,
    since: Since = None,
    until: Until = None,
    form: Annotated[
        IncidentFormat, typer.Option("--format", case_sensitive=False, help="All but table: a line each.")
    ] = IncidentFormat.TABLE,
    config: Config = None,
) -> None:
    """Run lists of addresses and domains over the history, and print the incidents that they give."""
    settings = load_settings(config, history={"dir": history})
    if not settings.history.dir:
        raise InputError("give the history's folder with --history")
    span = FlowFilter(since=since, until=until)
    own = DetectorSettings(intel=tuple(lists), inventory=settings.detector.inventory)
    others = {name: {"enabled": False} for name in Catalogue().detections if name != "intel"}
    catalogue = Catalogue(tuning=others, detector=own)
    for note in catalogue.operator_files.notes:
        say(note)
    detector = Detector(load_bundle(settings.detector.model), own, catalogue)
    incidents, flows = IncidentList(), 0
    for segment, home, batch in read_history(settings.history.dir, span.since, span.until):
        # The classifier has no part in this, so the features are not worked out.
        size = len(batch.flows)
        unscored = FeatureBatch(
            batch.flows, np.broadcast_to(np.nan, (size, len(FEATURE_NAMES))), batch.watermark
        )
        incidents.update(detector.process(segment, home, unscored, Verdicts.normal(size)).incidents)
        flows += size
    print_incidents(incidents, form)
    say(f"{count(len(incidents), 'incident')} in {count(flows, 'flow')}.")
