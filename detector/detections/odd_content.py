from collections.abc import Iterator

from pydantic import Field

from detector.context.flows import Column, Flows
from detector.detection import Description, Detection, Findings, Who, exception
from detector.flow_layout import DAY, MINUTE
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Body, Protocol
from redshank_core.incident import Kind, Layer, Severity
from redshank_core.phrases import count

_PROGRAMS = Body.ELF | Body.PE | Body.OTHER_PROGRAM | Body.SCRIPT | Body.FIRMWARE
_CRAWLED_PAGES = 20


class OddContent(Detection):
    """The model is sure that a connection's content is an attack's, and no other detection knows why.

    One connection is enough, so it is only worth a look, and all calls to one service are one incident.
    """

    name, kind, layer = "odd_content", Kind.CLASSIFIER, Layer.CLASSIFIER
    # A daily job that the model mistakes stays one incident.
    hold, idle = 2 * MINUTE, 2 * DAY

    class Settings(Detection.Settings):
        probability: float = Field(0.9, ge=0.5, lt=1, description="The least attack probability.")

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (
            flows := flows.where((flows.probability >= self.settings.probability) & flows.tcp & flows.talk)
        ):
            return
        was_read = flows.sent("byte_classes").any(axis=1) | flows.received("byte_classes").any(axis=1)
        flows = flows.where(was_read & flows.fresh).unless(
            self.midstream, self.encrypted, self.updates, self.crawls, self.usual_peers
        )
        yield self.found(flows, by=(flows.receiver, flows.service))

    @exception
    def midstream(self, flows: Flows) -> Column:
        """The model has learnt how connections begin. BitTorrent in midstream looks like a shell."""
        return ~(flows.opening & flows.answered)

    @exception
    def encrypted(self, flows: Flows) -> Column:
        """TLS and SSH show only sizes and pauses, and an administrator's are like an intruder's."""
        return flows.read_as(Protocol.TLS, Protocol.SSH)

    @exception
    def updates(self, flows: Flows) -> Column:
        """Devices fetch programs from named hosts to update themselves. `download` judges those."""
        return flows.has_name & (flows.record("response_bodies") & _PROGRAMS != 0)

    @exception
    def crawls(self, flows: Flows) -> Column:
        """A mirror or a crawler asks for many pages, as a web scan does, but it finds most of them."""
        return flows.record("status_2xx") >= _CRAWLED_PAGES + flows.record("status_4xx").astype(int)

    @exception
    def usual_peers(self, flows: Flows) -> Column:
        """Our device's baseline has this peer and this service."""
        return flows.sender_home & flows.mature & flows.usual_peer & flows.usual_service

    def describe(self, case: Case, who: Who) -> Description:
        summary = (
            f"The classifier suspects an attack in {count(case.flows, 'connection')} from {who.sender} "
            f"to {who.receiver} {on_service(case)}: look at what was said in the sample flows' packets."
        )
        return Description(summary, Severity.LOW, {"flows": case.flows}, confidence=0)
