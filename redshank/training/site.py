"""A site's flows and incidents from its captures and logs, for `redshank retrain`."""

from collections.abc import Iterable, Sequence

import numpy as np

from redshank.output import progress
from redshank.scanning import Scan
from redshank.settings import Settings
from redshank_core.addresses import Networks
from redshank_core.feedback.actions import Action
from redshank_core.model.bundle import Bundle
from redshank_core.phrases import count
from trainer.service.reservoir import Reservoir
from trainer.service.site import Site, sort_flows


def scan_site(files: Sequence[str], settings: Settings, current: Bundle, feedback: Iterable[Action]) -> Site:
    """Every detection judges the files first, so that what any of them finds is not learnt as harmless."""
    own, home = settings.retrainer, Networks(settings.sensor.home_net)
    reservoir = Reservoir(None, own.max_rows, np.inf)
    if not files:
        return Site(reservoir.rows(), reservoir.rows())
    run = Scan(files, settings, bundle=current)
    for batch, _ in progress.with_progress(run.batches(), run.replay):
        reservoir.add(run.segment, home, batch.flows, batch.values, 0)
    progress.close(run.replay, count(len(run.incidents), "incident"))
    return sort_flows(
        reservoir.rows(), {run.segment: np.inf}, run.incidents, feedback, own.incident_margin_hours
    )
