from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.baselines import SERVED_BYTES, UPLOAD_SECONDS
from detector.context.flows import Column, Flow, Flows
from detector.context.settling import Settling
from detector.detection import Change, Description, Findings, Grouping, Who, exception
from detector.engine.fading import Count, FadingCount
from detector.engine.trail import earlier_in_count
from detector.flow_layout import DAY, DYNAMIC_PORT, Shape
from detector.incidents.case import Case
from detector.incidents.phrases import volume
from redshank_core.incident import Kind, Technique
from redshank_core.phrases import duration

_MEGABYTE = 1e6
# A flow between neighbours that moves less is neither a habit nor an upload.
_LEAST_INSIDE_BYTES = 4096
# The last three hours hold this share of the week's bytes: four times all that came before.
_UNUSUAL_SHARE = 0.8


class Upload(Change):
    """A device sends or serves the outside far more than it ever has in three hours.

    Or it sends a neighbour far more than it has in the past week, so a job that recurs is told only once.
    """

    name, kind = "upload", Kind.EXFILTRATION
    rules = ("upload", "inside_upload")

    class Settings(Change.Settings):
        to_new_peer_megabytes: float = Field(
            2,
            gt=0,
            description="This much and 30 times its peak, or ten times this and 4 times its peak.",
        )
        in_all_megabytes: float = Field(
            25, gt=0, description="This much to any peers, and 10 times its peak."
        )
        to_neighbour_megabytes: float = Field(
            20, gt=0, description="This much to a host of yours, and 4 times what it was sent in a week."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.to_peer, self.in_all = FadingCount(UPLOAD_SECONDS), FadingCount(UPLOAD_SECONDS)
        self.settling = Settling()
        self.to_neighbour, self.in_a_week = FadingCount(UPLOAD_SECONDS), FadingCount(7 * DAY, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        yield from self._to_outside(flows)
        yield from self._to_neighbours(flows)

    def _to_outside(self, flows: Flows) -> Iterator[Findings]:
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

    def _to_neighbours(self, flows: Flows) -> Iterator[Findings]:
        settled_at = self.settling.settled_at(flows)
        moving = flows.local & (np.abs(flows.payload - flows.back_payload) >= _LEAST_INSIDE_BYTES)
        if not (flows := flows.where(moving & flows.has_shape(Shape.TALK, Shape.DATAGRAM))):
            return
        surplus = flows.payload - flows.back_payload
        sender = np.where(flows.sender_device != 0, flows.sender_device, flows.sender)
        receiver = np.where(flows.receiver_device != 0, flows.receiver_device, flows.receiver)
        # What a neighbour fetches is a habit too, as who began a held connection may be a guess.
        pair = np.where(surplus > 0, sender, receiver), np.where(surplus > 0, receiver, sender)
        week = self.in_a_week.add(flows, by=pair, amount=np.abs(surplus), at_end=True)
        sent = np.abs(surplus) * UPLOAD_SECONDS / np.maximum(flows.duration, UPLOAD_SECONDS)
        least = self.settings.to_neighbour_megabytes * _MEGABYTE / flows.weights(self.computers)
        limit = np.maximum(least, _UNUSUAL_SHARE * week.level)
        lately = self.to_neighbour.add(flows, by=pair, amount=sent, threshold=limit, at_end=True)
        judged = flows.mature & flows.enrolled & (flows.at >= settled_at) & (surplus > 0)
        found = judged & (lately.level >= limit) & (flows.weights(self.live_streams) > 0)
        if some := flows.where(found):
            yield self.found(
                some,
                by=(some.device, some.habit),
                rule="inside_upload",
                earlier=earlier_in_count(flows, lately, found),
                uploaded=lately.level[found],
                usual=np.maximum(week.level - lately.level, 0)[found],
                off_hours=some.off_hours,
            )

    @exception(counts=0.1)
    def computers(self, flows: Flows) -> Column:
        """People print, and copy files to shares, so a computer may send a neighbour ten times as much."""
        return flows.varied

    @exception
    def live_streams(self, flows: Flows) -> Column:
        """A neighbour that asks a camera for video is sent RTP, on a port picked for it (RFC 7826)."""
        return flows.udp & (flows.habit & 0xFFFF == DYNAMIC_PORT)

    @exception(counts=0.4)
    def early_clips(self, flows: Flows) -> Column:
        """Cameras upload when something moves, so in its first three days a device's peak says little."""
        return flows.usual_service & (flows.days_known < 3)

    def group(self, flow: Flow) -> Grouping:
        target = flow.receiver if flow.local else flow.network
        return Grouping(self.hold, self.idle, (target, flow.habit), series=(flow.device, flow.habit))

    def describe(self, case: Case, who: Who) -> Description:
        sent, usual = max(case.total("bytes"), case.most("uploaded")), case.most("usual")
        event = f"{who.sender} sent {volume(sent)} to {who.receiver} in {duration(case.seconds)}; "
        if case.rule == "inside_upload":
            event += f"in the week before it was {volume(usual)}"
            advice, technique = "check what was copied", Technique(id="T1074", name="Data Staged")
        else:
            event += f"the earlier three-hour peak was {volume(usual)}"
            advice = "check what left"
            technique = Technique(id="T1048", name="Exfiltration Over Alternative Protocol")
        return self.change(case, event, advice, measures={"bytes_sent": (sent, usual)}, technique=technique)
