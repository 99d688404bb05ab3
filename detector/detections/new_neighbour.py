from collections.abc import Iterator

import numpy as np

from detector.context import ports
from detector.context.flows import Column, Flow, Flows
from detector.detection import Change, Description, Findings, Grouping, Who, exception
from detector.flow_layout import Shape
from detector.incidents.case import Case
from detector.incidents.phrases import RADIOS, on_service
from redshank_core.incident import Kind, Technique


class NewNeighbour(Change):
    """A device first calls a neighbour's admin or control port, or any web port, or a radio a new peer."""

    name, kind = "new_neighbour", Kind.NEW_BEHAVIOUR

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.local & flows.mature & flows.enrolled)):
            return
        opening = np.where(flows.tcp, flows.opening, flows.fresh)
        opening &= flows.has_shape(Shape.TALK, Shape.SYN, Shape.STRAY, Shape.DATAGRAM)
        admin = flows.has_role(ports.ADMIN) & ~flows.usual_admin
        web = flows.has_role(ports.WEB) & ~flows.usual_service
        radio = flows.has_shape(Shape.RADIO) & ~flows.usual_peer
        if not (
            flows := flows.where((opening & (admin | web)) | radio).unless(
                self.browsers, self.radio_broadcasts
            )
        ):
            return
        routine = flows.usual_service | ~flows.has_role(ports.ADMIN)
        yield self.found(flows, by=(flows.device, flows.service), routine=routine, off_hours=flows.off_hours)

    @exception
    def browsers(self, flows: Flows) -> Column:
        """Computers and phones use their neighbours' web ports all the time."""
        return flows.varied & flows.has_role(ports.WEB)

    @exception(Shape.RADIO)
    def radio_broadcasts(self, flows: Flows) -> Column:
        """A radio's broadcast address is no peer."""
        short = flows.receiver_lo >> 32 == 0
        everyone = np.where(
            short, flows.receiver_lo & 0xFFF8 == 0xFFF8, flows.receiver_lo == 0xFFFF_FFFF_FFFF
        )
        return everyone

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold_for(flow), self.idle, shared=(flow.receiver, flow.service))

    def describe(self, case: Case, who: Who) -> Description:
        event = f"{who.sender} contacted {who.receiver} {on_service(case)} for the first time"
        control = ports.ROLES[case.port or 0] & ports.CONTROL
        technique = (
            None
            if case.proto in RADIOS
            else Technique(id="T0886" if control else "T1021", name="Remote Services")
        )
        measures = {"flows": (case.flows, 0), "neighbours": case.receivers.count}
        return self.change(
            case, event, "check that someone meant it to", measures=measures, technique=technique
        )
