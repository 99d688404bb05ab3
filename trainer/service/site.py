"""Which of a site's sampled flows may be presumed benign, and which are an incident's."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from redshank_core.feedback.actions import Action, Mark, standing
from redshank_core.feedback.involvement import flows_between, flows_near
from redshank_core.feedback.marking import read_revisions
from redshank_core.flows import SECOND
from redshank_core.incident import Incident, Status
from redshank_core.kafka.overview import read_statuses
from redshank_core.kafka.status import SegmentStatus
from redshank_core.kafka.transport import Transport
from trainer.service.reservoir import Reservoir
from trainer.service.settings import RetrainerSettings


class Site(NamedTuple):
    """Rows of the reservoir."""

    benign: np.ndarray
    suspect: np.ndarray
    # How many others there are: too young to tell, and near an incident.
    young: int = 0
    near: int = 0


def sort_flows(
    samples: np.ndarray,
    settled: Mapping[str, float],
    incidents: Iterable[Incident],
    feedback: Iterable[Action],
    margin_hours: float,
) -> Site:
    """Until its time in `settled`, a segment's incidents are all known. These are their latest revisions."""
    cleared = {each.incident for each in standing(feedback) if isinstance(each, Mark) and not each.attack}
    # Without the inputs, which are most of a row.
    ends = {name: samples[name].copy() for name in samples.dtype.names or () if not samples.dtype[name].shape}
    old, near, suspect = (np.zeros(len(samples), bool) for _ in range(3))
    for segment, time in settled.items():
        old |= (ends["segment"] == segment.encode()) & (ends["end"] / SECOND <= time)
    flows = np.rec.fromarrays(ends.values(), [(name, each.dtype) for name, each in ends.items()])
    for incident in (each for each in incidents if each.id not in cleared):
        if incident.status is not Status.CLOSED:
            incident = incident.model_copy(update={"last_seen": incident.last_seen.replace(9996)})
        own = ends["segment"] == incident.segment.encode()
        between = own & flows_between(incident, flows)
        # A channel is open long before it is noticed, and may go on after its incident has closed.
        near |= between | own & flows_near(incident, flows, margin_hours * 3600)
        suspect |= between & flows_near(incident, flows, 0)
    return Site(samples[old & ~near], samples[suspect], int((~old & ~near).sum()), int(near.sum()))


def read_site(
    cluster: Transport,
    reservoir: Reservoir,
    feedback: Iterable[Action],
    settings: RetrainerSettings,
    beat: Callable[[], None] = lambda: None,
) -> Site:
    """Of a running system. `beat` is called while the alerts are read."""
    samples, settled = reservoir.rows(), {}
    # Before the incidents, which then cover all that has been judged.
    for segment in (each for each in read_statuses(cluster) if isinstance(each, SegmentStatus)):
        judged = min(reservoir.clocks.get(segment.name, 0), judged_until(samples, segment))
        # Once its input has ended, waiting brings no more incidents.
        wait = 0 if segment.packet_time is None else settings.benign_after_hours * 3600
        settled[segment.name] = judged - wait
    latest: dict[str, Incident] = {}
    for incident, _ in read_revisions(cluster):
        beat()
        if incident.revision >= latest.get(incident.id, incident).revision:
            latest[incident.id] = incident
    return sort_flows(samples, settled, latest.values(), feedback, settings.incident_margin_hours)


def judged_until(samples: np.ndarray, segment: SegmentStatus) -> float:
    """In packet time. A segment that had ended may have gone on since, with no detector running."""
    if segment.packet_time is not None:
        return segment.packet_time
    judged = (samples["segment"] == segment.name.encode()) & (samples["stored"] <= segment.last_seen)
    return float(samples["end"][judged].max(initial=0) / SECOND)
