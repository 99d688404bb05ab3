"""One segment's state, and the way of a batch through it."""

from collections.abc import Iterator

from detector.catalogue import Catalogue
from detector.context.inventory import Inventory
from detector.context.site import Site
from detector.engine.counter import Counter, counters_of
from detector.flow_layout import HOUR
from detector.incidents.intake import Found
from detector.incidents.ledger import Ledger, Revision
from detector.incidents.response import OutsideAddresses
from detector.incidents.sequels import Sequels
from detector.migration import restore_version_1
from detector.roster import Roster
from detector.settings import DetectorSettings
from redshank_core.addresses import Networks
from redshank_core.errors import InputError
from redshank_core.features import FeatureBatch
from redshank_core.flows import END_OF_INPUT
from redshank_core.model.verdicts import Verdicts
from redshank_core.state import State
from redshank_core.versions import version_problem

FORMAT_VERSION = 2


class Segment:
    def __init__(
        self, name: str, settings: DetectorSettings, catalogue: Catalogue, inventory: Inventory
    ) -> None:
        self.site = Site(inventory, settings.learning_hours)
        self.roster = Roster(catalogue, name, settings.layers)
        self.ledger = Ledger(self.site.exclusions, self.roster.group, self.roster.is_running)
        self._sequels = Sequels()
        self.addresses = OutsideAddresses()
        # What has counters beside the detections, by its name in a snapshot.
        self._counting = {"sequels": self._sequels, "addresses": self.addresses}
        self._tidied = 0

    def process(self, home: Networks, batch: FeatureBatch, verdicts: Verdicts) -> Iterator[Revision]:
        for revision in self._process(home, batch, verdicts):
            self.site.directory.catch_up(revision.second)
            yield revision

    def forget_model(self) -> None:
        """What was learnt about one model's mistakes says nothing of another's."""
        for _, counter in counters_of(self.roster.detections["classifier"]):
            counter.table.clear()

    def snapshot(self, *, learnt_only: bool = False) -> State:
        return {
            "version": FORMAT_VERSION,
            "site": self.site.snapshot(ended=learnt_only),
            "detections": self.roster.snapshot(self.site.clock.now, learnt_only=learnt_only),
            **{
                part: {
                    name: saved
                    for name, counter in counters_of(owner)
                    if (counter.lasting or not learnt_only)
                    and (saved := counter.table.snapshot(self.site.clock.now))
                }
                for part, owner in self._counting.items()
            },
            "ledger": self.ledger.snapshot(learnt_only=learnt_only),
        }

    def restore(self, state: State) -> None:
        if problem := version_problem(state["version"], FORMAT_VERSION):
            raise InputError(f"the detector's state {problem}")
        if state["version"] == 1:
            restore_version_1(state, self.site, self.roster, self.ledger)
            self.site.begin_census()
            return
        self.site.restore(state["site"])
        self.roster.restore(state["detections"])
        for part, owner in self._counting.items():
            for name, counter in counters_of(owner):
                counter.table.restore(state.get(part, {}).get(name, {}))
        self.ledger.restore(state["ledger"])

    def _process(self, home: Networks, batch: FeatureBatch, verdicts: Verdicts) -> Iterator[Revision]:
        for part, flows in self.site.read(home, batch.flows, verdicts) if len(batch) else ():
            self.addresses.observe(flows)
            findings = enumerate(self.roster.observe(flows))
            found = [
                Found(*each, order, flows, batch.flows[part], batch.values[part]) for order, each in findings
            ]
            yield from self.ledger.take(found, self._sequels.find(flows, found), flows.second)
            self.site.directory.catch_up(END_OF_INPUT)
        if self.site.clock.second is None:
            return
        # At the end, time runs on until every case has closed, as it would on a silent segment.
        yield from self.ledger.review(batch.watermark)
        if batch.watermark == END_OF_INPUT:
            self._end_input()
        elif (now := self.site.clock.at_least(batch.watermark)) - self._tidied >= HOUR:
            self._tidy(now)

    def _tidy(self, now: int) -> None:
        """Hand back the memory that an attack took."""
        self._tidied = now
        self.ledger.links.tidy(self.ledger.second)
        for table in (*self.site.tables.values(), *(counter.table for counter in self._counters())):
            table.tidy(now)

    def _end_input(self) -> None:
        self.site.end_input()
        self.ledger.end_input()
        for counter in self._counters():
            if not counter.lasting:
                counter.table.clear()

    def _counters(self) -> list[Counter]:
        own = (counter for owner in self._counting.values() for _, counter in counters_of(owner))
        return [*self.roster.counters(), *own]
