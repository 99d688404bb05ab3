"""The detector stage: feature batches in, incident revisions out. It has no I/O and no clock."""

from dataclasses import dataclass

from detector.catalogue import Catalogue
from detector.context.directory import Profile
from detector.context.inventory import Inventory, read_inventory
from detector.devices.listing import Description, describe_devices
from detector.incidents.report import Reporter
from detector.segment import Segment
from detector.settings import DetectorSettings
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.flows import Family
from redshank_core.incident import Incident, Layer
from redshank_core.model.bundle import Bundle
from redshank_core.model.scoring import Scorer
from redshank_core.model.verdicts import Verdicts
from redshank_core.phrases import count
from redshank_core.state import State


@dataclass(frozen=True)
class Detected:
    """`told_at` has, for each incident, the second of packet time in which that revision was made."""

    incidents: list[Incident]
    verdicts: Verdicts
    told_at: list[int]


class Detector:
    """One per partition: the entropy window is shared, and everything else belongs to a segment."""

    def __init__(
        self, bundle: Bundle, settings: DetectorSettings, catalogue: Catalogue | None = None
    ) -> None:
        self._settings, self._catalogue = settings, catalogue or Catalogue(detector=settings)
        self._inventory = read_inventory(settings.inventory) if settings.inventory else Inventory()
        self._segments: dict[str, Segment] = {}
        self.scorer = Scorer(bundle)
        self._reporter = Reporter(self.scorer)

    @property
    def segments(self) -> list[str]:
        return list(self._segments)

    def process(
        self, segment: str, home: Networks, batch: FeatureBatch, verdicts: Verdicts | None = None
    ) -> Detected:
        """The watermark END_OF_INPUT closes the segment's windows and incidents; its baselines stay.

        Pass `verdicts` if the batch has been through `score` already.
        """
        if segment not in self._segments:
            self._segments[segment] = self._new_segment(segment)
        verdicts = self.score(batch) if verdicts is None else verdicts
        own, detected = self._segments[segment], Detected([], verdicts, [])
        for revision in own.process(home, batch, verdicts):
            detection, describe = own.roster.type_of(revision.case), own.roster.describe
            restraints = own.addresses.restraints(revision.case, revision.second)
            detected.incidents.append(
                self._reporter.report(segment, own.site.directory, revision, detection, describe, restraints)
            )
            detected.told_at.append(revision.second)
        return detected

    def accept(self, segment: str, incident_id: str) -> bool:
        """Close an open incident, and take its devices' change as normal. False if it is not open.

        What a window or the classifier found is passed over only until it stops.
        """
        own = self._segments.get(segment)
        return own is not None and own.ledger.accept(incident_id, own.site.clock.now)

    def retract(self, segment: str, incident_id: str) -> bool:
        """Undo `accept`, so that the behaviour raises an incident again. False if nothing was accepted."""
        own = self._segments.get(segment)
        return own is not None and own.ledger.retract(incident_id, own.site.clock.now)

    def pardon(self, segment: str, incident_id: str) -> None:
        """After the input has ended: keep in the baselines what they learnt from this harmless incident."""
        if own := self._segments.get(segment):
            own.ledger.pardon(incident_id, own.site.clock.now)

    def profiles(self, segment: str) -> list[Profile]:
        return self._segments[segment].site.profiles() if segment in self._segments else []

    def devices(self, segment: str) -> list[Description]:
        """Also those that have no profile."""
        return describe_devices(self._segments[segment].site) if segment in self._segments else []

    def count_addresses(self, segment: str) -> int:
        """Cheap, and it changes when a device or its baseline first appears."""
        own = self._segments.get(segment)
        return own.site.census.stations.used + own.site.tables["profiles"].used if own else 0

    def failures(self, segment: str) -> list[str]:
        """Why each plug-in that has failed on the segment was switched off."""
        return list(self._segments[segment].roster.failures.values()) if segment in self._segments else []

    def warnings(self, segment: str) -> list[str]:
        """What the segment's detections could not judge."""
        return list(self._segments[segment].roster.warnings()) if segment in self._segments else []

    def crowding(self, segment: str) -> str | None:
        """A warning, if the segment's limit has cost any device its baseline since this was last asked."""
        table = self._segments[segment].site.tables["profiles"]
        lost, table.evicted = table.evicted, 0
        return (
            f"more devices than the limit of {table.limit:,}; {lost:,} lost their baseline" if lost else None
        )

    def learning(self, segment: str) -> str | None:
        """A note, if the habits of any device are not yet judged."""
        if segment not in self._segments or Layer.BASELINES not in self._settings.layers:
            return None
        hours, needed = self._segments[segment].site.hours_watched(), self._settings.learning_hours
        young = int((hours < needed).sum())
        devices = f"{young:,} of {count(len(hours), 'device')}"
        note = f"{devices} watched for under {needed:g} hours, too short to judge habits"
        return f"{note} (those that only answer are not counted)" if young else None

    def snapshot_window(self) -> State:
        return self.scorer.snapshot()

    def restore_window(self, state: State) -> None:
        self.scorer.restore(state)

    def snapshot_segment(self, name: str, *, learnt_only: bool = False) -> State:
        """`learnt_only` leaves out the windows and the open incidents."""
        segment = self._segments.get(name) or self._new_segment(name)
        return segment.snapshot(learnt_only=learnt_only) | {"model_version": self.scorer.bundle.version}

    def restore_segment(self, name: str, state: State) -> None:
        segment = self._new_segment(name)
        segment.restore(state)
        if state["model_version"] != self.scorer.bundle.version:
            segment.forget_model()
        self._segments[name] = segment

    def drop_segment(self, name: str) -> None:
        self._segments.pop(name, None)

    def _new_segment(self, name: str) -> Segment:
        return Segment(name, self._settings, self._catalogue, self._inventory)

    def score(self, batch: FeatureBatch) -> Verdicts:
        over_ip = batch.flows["family"] == Family.IP
        if len(batch) and over_ip.all():
            return self.scorer.score(batch.values, batch.flows)
        # The model was never trained on radio frames, so it is not asked.
        verdicts = Verdicts.normal(len(batch))
        if over_ip.any():
            verdicts[over_ip] = self.scorer.score(batch.values[over_ip], batch.flows[over_ip])
        return verdicts
