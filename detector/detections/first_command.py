from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.control import CHANGES, CONTROL_PROTOCOLS, protocol_name, total
from detector.detection import Description, Detection, Findings, Grouping, Party, Who, exception
from detector.engine.counter import key
from detector.engine.history import History
from detector.engine.trail import Trail
from detector.flow_layout import DAY, HOUR, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Outcome, Severity, Technique

_COMMANDED = tuple(each for each in CONTROL_PROTOCOLS if each != Protocol.MQTT)
_MEMORY = 100 * DAY
# A party's commands of one sort are news for this long after its first.
_NEWS = 12 * HOUR
# So many reads are polling. Masters that start within this time of each other have started together.
_POLLS, _TOGETHER = 5, 10
# A long conversation's first record takes a minute, and later ones may come before it.
_OVERTAKEN = 2 * MINUTE
_OF_A_VISIT = (
    *("sender", "sender_hi", "sender_lo", "sender_home", "sender_device", "proven"),
    *("at", "start_ns", "flows", "opened", "packets"),
)
# The sorts of command, and a bit above theirs.
_WRITE, _CONTROL, _PROGRAM, _SERVED = 0, 1, 2, 8
_DEEDS = (
    ("wrote values to", Technique(id="T0836", name="Modify Parameter")),
    ("sent start, stop or operate commands to", Technique(id="T0855", name="Unauthorized Command Message")),
    ("moved a program or firmware to or from", Technique(id="T0843", name="Program Download")),
)


class FirstCommand(Detection):
    """A controller is written to, stopped, started or programmed by a party that has not been running it.

    That is an outsider, a newcomer beside the master that polls it, or one that stops it without a look at
    its state. Once the controller has been watched for a day, it is any party's first command of its sort.
    """

    name, kind = "first_command", Kind.CONTROL
    only_protocols = _COMMANDED
    rules = ("outside_command", "newcomer_command", "blind_command", "first_command")
    idle = HOUR

    class Settings(Detection.Settings):
        polling_seconds: int = Field(
            10 * MINUTE, ge=0, description="A party that has polled a controller for this long is a master."
        )
        learning_seconds: int = Field(
            DAY, ge=MINUTE, description="After this time a controller's usual commands are known."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.controllers, self.masters, self.clients, self.commands = (
            History(_MEMORY, lasting=True) for _ in range(4)
        )
        self.early_senders, self.early_sorts = Trail(_OVERTAKEN, of_senders=True), History(_OVERTAKEN)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.read_as(*self.only_protocols))):
            return
        flows = self._with_history(flows.where(~flows.has_shape(Shape.GROUP)))
        commands = total(flows, *CHANGES) > 0
        long_poll = flows.polls & flows.fresh & (flows.duration > _TOGETHER)
        if not (flows := flows.having(commands=commands, long_poll=long_poll).where(commands | long_poll)):
            return
        sort = np.select([flows.record("programs") > 0, flows.record("controls") > 0], [_PROGRAM, _CONTROL])
        flows = flows.having(sort=sort, served=(flows.back_payload > 0) & (flows.record("refusals") == 0))
        began = self.commands.add(
            flows, by=(flows.controller, flows.sender, sort), where=flows.commands
        ).first
        news = flows.commands & (flows.at - began < _NEWS)

        outside = (
            flows.commands & flows.inbound & (flows.weights(self.control_centres, self.coap_clients) > 0)
        )
        excuses = (self.second_masters, self.standing_connections, self.coap_clients, self.building_peers)
        stranger = news & (flows.weights(*excuses) > 0)
        blind = news & (flows.record("controls") > 0) & ~flows.polls & flows.opening
        blind &= flows.weights(self.telecontrol) > 0
        first = news & (began - flows.watched_since > self.settings.learning_seconds)
        first &= flows.weights(self.new_coap_devices) > 0
        chosen = np.select([outside, stranger & flows.late, blind, first], range(len(self.rules)), -1)
        for number, rule in enumerate(self.rules):
            if some := flows.where(chosen == number):
                yield self._found(some, rule)
        early = stranger & (chosen < 0) & (flows.at - flows.watched_since < _OVERTAKEN)
        if some := self._overtakers(flows.where(early | flows.long_poll)):
            yield self._found(some, "newcomer_command")

    def _with_history(self, flows: Flows) -> Flows:
        controller, reads = key(flows.receiver, flows.protocol), total(flows, "reads")
        midway = flows.tcp & ~flows.opening
        client = self.clients.add(flows, by=(controller, flows.sender), value=midway, amount=reads)
        # These two report by exception, so their masters need only stay connected.
        listens = flows.read_as(Protocol.IEC104, Protocol.DNP3) & (flows.until - client.first > _TOGETHER)
        polls = ((client.total + reads >= _POLLS) | listens) & flows.talk
        return flows.having(
            controller=controller,
            arrived=client.first,
            late=client.first > self.masters.add(flows, by=controller, where=polls).first + _TOGETHER,
            polls=polls,
            polled_for=(flows.until - client.first) * polls,
            was_connected=client.first_value != 0,
            watched_since=self.controllers.add(flows, by=controller).first,
        )

    def _overtakers(self, flows: Flows) -> Flows:
        """A brief visit's record comes before the first of a master that was there all along.

        So the visit is kept, and the master's record then stands in for it.
        """
        deeds = 1 << flows.sort | _SERVED * flows.served
        kept = self.early_sorts.add(flows, by=flows.controller, value=deeds, where=~flows.long_poll).bits
        earlier = self.early_senders.add(
            flows.changed(at=flows.arrived), by=flows.controller, found=flows.long_poll, whole=True
        )
        rows = np.flatnonzero(flows.long_poll)[earlier.triggers]
        visits = flows.take(rows).changed(
            **{name: earlier.views[name] for name in _OF_A_VISIT},
            **dict.fromkeys(("sender_mac", "device", "enrolled", "bytes"), 0),
            end_ns=earlier.views["start_ns"],
        )
        sort = np.log2(kept[rows] % _SERVED | 1).astype(np.int64)
        visits = visits.having(sort=sort, served=kept[rows] >= _SERVED)
        return visits.where(visits.at > visits.arrived + _TOGETHER)

    def _found(self, flows: Flows, rule: str) -> Findings:
        return self.found(
            flows,
            by=(flows.sender, flows.protocol, self.rules.index(rule)),
            rule=rule,
            spoken=flows.protocol,
            gravest=flows.sort,
            by_master=flows.polled_for >= self.settings.learning_seconds,
            obeyed=flows.served,
        )

    @exception
    def second_masters(self, flows: Flows) -> Column:
        """A standby server or a second panel polls as well as it commands."""
        return flows.polled_for >= self.settings.polling_seconds

    @exception
    def control_centres(self, flows: Flows) -> Column:
        """A remote site's only master is outside it."""
        return self.second_masters(flows) & ~flows.late

    @exception
    def standing_connections(self, flows: Flows) -> Column:
        """A peer controller that writes now and then had its connection before we began to look."""
        return flows.was_connected & (flows.arrived - flows.watched_since < self.settings.polling_seconds)

    @exception
    def telecontrol(self, flows: Flows) -> Column:
        """To operate a point is the daily work of DNP3 and IEC-104, whose stations report unasked."""
        return flows.read_as(Protocol.DNP3, Protocol.IEC104)

    @exception
    def coap_clients(self, flows: Flows) -> Column:
        """Sensors report by POST and PUT, and LwM2M servers manage devices from outside."""
        return flows.read_as(Protocol.COAP)

    @exception
    def new_coap_devices(self, flows: Flows) -> Column:
        """Each new device, and each new address of a cloud, begins to report at some time."""
        return flows.read_as(Protocol.COAP) & ~(flows.local & flows.mature)

    @exception
    def building_peers(self, flows: Flows) -> Column:
        """BACnet has no master: any peer writes to a device, and any workstation reads and restarts it."""
        return flows.read_as(Protocol.BACNET) & ((flows.sort == _WRITE) | flows.polls)

    def group(self, flow: Flow) -> Grouping:
        wave = None if flow.sender_home else flow.spoken
        return Grouping(self.hold, self.idle, series=(flow.sender, flow.spoken), wave=wave)

    def describe(self, case: Case, who: Who) -> Description:
        sort = int(case.most("gravest"))
        deed, technique = _DEEDS[sort]
        event = f"{who.sender} {deed} {who.receiver} by {protocol_name(case)}"
        severity = Severity.MEDIUM if sort == _WRITE else Severity.HIGH
        advice = "check that an engineer meant it"
        if case.rule == "outside_command":
            event += " from outside"
            advice = f"{who.block(Party.SENDER, 'close that port')} at the firewall, and check the process"
            severity = Severity.CRITICAL if case.share("obeyed") and sort != _WRITE else Severity.HIGH
        elif case.rule == "newcomer_command":
            event += ", though another host has been the master"
        elif case.rule == "blind_command":
            event, severity = f"{event} without reading its state", Severity.MEDIUM
        else:
            event += " for the first time"
            if case.share("by_master") == 1:
                severity = Severity.MEDIUM if sort == _PROGRAM else Severity.LOW
        outcome = Outcome.SUCCEEDED if case.share("obeyed") else Outcome.ATTEMPTED
        measures = {"controllers": case.receivers.count}
        culprit = Party.SENDER if case.rule == "outside_command" else None
        return Description(
            f"{event}: {advice}.", severity, measures, technique, outcome=outcome, culprit=culprit
        )
