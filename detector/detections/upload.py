from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.baselines import SERVED_BYTES, UPLOAD_SECONDS
from detector.context.flows import Column, Flow, Flows
from detector.detection import Change, Description, Findings, Grouping, Who, exception
from detector.engine.fading import Count, FadingCount
from detector.engine.trail import earlier_in_count
from detector.flow_layout import Shape
from detector.incidents.case import Case
from detector.incidents.phrases import volume
from redshank_core.incident import Kind, Technique
from redshank_core.phrases import duration

_MEGABYTE = 1e6


class Upload(Change):
    """A device sends or serves the outside far more than it ever has in three hours."""

    name, kind = "upload", Kind.EXFILTRATION

    class Settings(Change.Settings):
        to_new_peer_megabytes: float = Field(
            2,
            gt=0,
            description="This much and 30 times its peak, or ten times this and 4 times its peak.",
        )
        in_all_megabytes: float = Field(
            25, gt=0, description="This much to any peers, and 10 times its peak."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.to_peer, self.in_all = FadingCount(UPLOAD_SECONDS), FadingCount(UPLOAD_SECONDS)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.mature & flows.enrolled & ~flows.local)):
            return
        served = flows.inbound & (flows.back_payload > SERVED_BYTES + flows.payload)
        if served.any():
            flows = flows.changed(sender_port=flows.sender_port * ~served).turned(served)
        # Acknowledging a download is no upload.
        sending = flows.outbound & (flows.payload > flows.back_payload) & ~flows.has_shape(Shape.GROUP)
        if not (flows := flows.where(sending)):
            return
        sent = (
            (flows.payload - flows.back_payload) * UPLOAD_SECONDS / np.maximum(flows.duration, UPLOAD_SECONDS)
        )
        peak, least = flows.usual_upload, self.settings.to_new_peer_megabytes * _MEGABYTE
        in_all = np.maximum(self.settings.in_all_megabytes * _MEGABYTE, 10 * peak)
        small = least / flows.weights(self.early_clips)
        to_stranger = np.minimum(np.maximum(small, 30 * peak), np.maximum(10 * least, 4 * peak))
        limit = np.where(flows.usual_peer, in_all, np.minimum(to_stranger, in_all))
        one = self.to_peer.add(flows, by=flows.channel, amount=sent, threshold=limit, at_end=True)
        # What one peer was sent is told, and no longer counts with the rest.
        crossed = one.over & (one.level - sent < limit)
        rest = np.where(one.over, np.minimum(sent - one.level, 0) * crossed, sent)
        several = self.in_all.add(flows, by=flows.device, amount=rest, at_end=True)
        found = (one.over & (sent > one.level / 1000)) | (
            (several.level > in_all) & (sent > several.level / 1000)
        )
        if found.any():
            yield self._found(flows, one, found, np.where(one.over, one.level, several.level))

    def _found(self, flows: Flows, count: Count, found: Column, level: Column) -> Findings:
        # A usual peer's earlier flows are the device's habit.
        count.results["flows"] *= ~flows.usual_peer
        some, earlier = flows.where(found), earlier_in_count(flows, count, found)
        notes = {
            "uploaded": level[found],
            "usual": some.usual_upload,
            "routine": some.usual_peer,
            "off_hours": some.off_hours,
        }
        return self.found(
            some, by=(some.device, some.network, some.habit), rule=None, since=None, earlier=earlier, **notes
        )

    @exception(counts=0.4)
    def early_clips(self, flows: Flows) -> Column:
        """Cameras upload when something moves, so in its first three days a device's peak says little."""
        return flows.usual_service & (flows.days_known < 3)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, (flow.network, flow.habit), series=(flow.device, flow.habit))

    def describe(self, case: Case, who: Who) -> Description:
        sent, usual = max(case.total("bytes"), case.most("uploaded")), case.most("usual")
        event = (
            f"{who.sender} sent {volume(sent)} to {who.receiver} in {duration(case.seconds)}; "
            f"the earlier three-hour peak was {volume(usual)}"
        )
        technique = Technique(id="T1048", name="Exfiltration Over Alternative Protocol")
        return self.change(
            case, event, "check what left", measures={"bytes_sent": (sent, usual)}, technique=technique
        )
