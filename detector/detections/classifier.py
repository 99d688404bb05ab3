from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context import ports
from detector.context.flows import Column, Flows
from detector.detection import Description, Detection, Findings, Who, exception
from detector.engine.counter import key
from detector.engine.distinct import DistinctCount
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.trail import earlier_in_count
from detector.flow_layout import DAY, HOUR, MINUTE, Shape
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.incident import Kind, Layer, Severity
from redshank_core.phrases import count, duration

# How common a probability is on the segment is kept for each of these.
TIERS = (0.9, 0.968, 0.99, 0.9968, 0.999, 0.9999)
MEMORY = 7 * DAY
_KNOWN_FLOWS, _SPELL, _EXCUSED_SPELLS = 200, 30 * MINUTE, 3


class Classifier(Detection):
    """The model takes many flows to one host for attacks, where it seldom does. One is never enough."""

    name, kind, layer = "classifier", Kind.CLASSIFIER, Layer.CLASSIFIER
    hold = 2 * MINUTE

    class Settings(Detection.Settings):
        flows: int = Field(
            20, ge=1, description="So many flagged flows to one host within about two minutes."
        )
        flows_at_first: int = Field(
            100, ge=1, description="The same, until the segment has had an hour and 200 flows."
        )
        probability: float = Field(
            0.9, ge=0.5, lt=1, description="The least attack probability of a flagged flow."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.scored, self.common = FadingCount(MEMORY, lasting=True), FadingCount(MEMORY, lasting=True)
        self.spells, self.loud_spells = (DistinctCount(45 * DAY, lasting=True) for _ in range(2))
        self.bursts, self.episodes = History(MINUTE), History(_SPELL)
        self.flagged = FadingCount(2 * MINUTE)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.fresh & (flows.shape < Shape.ERROR.value))):
            return
        scored = self.scored.add(flows, by=np.zeros(len(flows), np.int64))
        known = (scored.level >= _KNOWN_FLOWS) & (flows.at - scored.since >= HOUR)
        flagged = (flows.category != 0) & (flows.probability >= self.settings.probability)
        if not (flows := flows.having(scored=scored.level, segment_known=known).where(flagged)):
            return
        if not (
            flows := self._with_shares(flows).unless(
                self.failures, self.one_direction, self.usual_peers, self.common_scores
            )
        ):
            return
        amount = np.where(flows.segment_known, 1, self.settings.flows / self.settings.flows_at_first)
        by = (flows.receiver, flows.service * flows.sender_home)
        load = self.flagged.add(flows, by=by, amount=amount, threshold=self.settings.flows)
        found = load.over & (self._with_spells(flows, load.over).weights(self.known_mistakes) > 0)
        some, earlier = flows.where(found), earlier_in_count(flows, load, found)
        yield self.found(
            some, by=some.receiver, since=load.since[found], earlier=earlier, usual=some.flagged_share
        )

    def _with_shares(self, flows: Flows) -> Flows:
        """How often our own devices are flagged. A burst counts once, and outsiders never."""
        ours = flows.sender_home & ~self.bursts.add(flows, by=flows.receiver, where=flows.sender_home).seen
        tiers = np.tile(np.arange(len(TIERS)), len(flows))
        rows = np.arange(len(flows)).repeat(len(TIERS))
        highest = np.maximum(np.searchsorted(TIERS, flows.probability, "right") - 1, 0)
        counted = self.common.add(flows.take(rows), by=tiers, amount=ours[rows] & (tiers <= highest[rows]))
        shares = counted.level.reshape(len(flows), -1) / flows.scored[:, np.newaxis]
        return flows.having(share_as_high=shares[np.arange(len(flows)), highest], flagged_share=shares[:, 0])

    def _with_spells(self, flows: Flows, loud: Column) -> Flows:
        """In how many half-hours our devices were flagged on each service, but too seldom to tell."""
        mistake = key(flows.service, flows.shape.astype(np.int64) << 8 | flows.category)
        began = self.episodes.add(flows, by=mistake, where=flows.sender_home).first
        spell = (began.astype(np.int64), (flows.at - began) // _SPELL)
        spells = self.spells.add(flows, by=mistake, item=spell, weight=flows.sender_home).level
        loud_spells = self.loud_spells.add(
            flows, by=mistake, item=spell, weight=flows.sender_home & loud
        ).level
        return flows.having(quiet_spells=spells - loud_spells)

    @exception
    def failures(self, flows: Flows) -> Column:
        """Our devices' retries and lookups look like attacks flow by flow. Other detections know better."""
        return flows.sender_home & (~flows.talk | flows.has_role(ports.HOUSEKEEPING))

    @exception(Shape.TALK)
    def one_direction(self, flows: Flows) -> Column:
        """The model has learnt from whole connections, and takes half of one for an attack."""
        return ~flows.answered

    @exception
    def usual_peers(self, flows: Flows) -> Column:
        """So may their calls to the peers that their baselines have."""
        return flows.sender_home & flows.usual_peer & flows.mature

    @exception
    def common_scores(self, flows: Flows) -> Column:
        """A score that our own devices get for more than one flow in twenty says nothing here."""
        return flows.segment_known & (flows.share_as_high > 0.05)

    @exception
    def known_mistakes(self, flows: Flows) -> Column:
        """The model errs on a service that it keeps flagging for our devices. Outsiders earn no excuse."""
        return flows.sender_home & (flows.quiet_spells > _EXCUSED_SPELLS - 0.5)

    def describe(self, case: Case, who: Who) -> Description:
        summary = (
            f"The classifier suspects an attack in {count(case.flows, 'flow')} from {who.sender} "
            f"to {who.receiver} {on_service(case)} in {duration(case.seconds)}, which is rare here: "
            "look at the sample flows."
        )
        measures = {"flagged_share": (1, case.most("usual")), "flows": case.flows}
        return Description(summary, Severity.MEDIUM, measures, confidence=0)
