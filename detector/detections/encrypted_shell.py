from collections.abc import Iterator

import numpy as np

from detector.context.flows import Column, Flows
from detector.detection import Description, Detection, Findings, Party, Who, exception
from detector.flow_layout import HOUR
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Severity, Technique

# A person takes longer than this over a command, and a shell less over its answer.
_PAUSE_MILLISECONDS = 700
# A typed line in a TLS record.
_COMMAND_BYTES = 100
# AMQP and MQTT over TLS.
_BROKER_PORTS = (5671, 8883)


class EncryptedShell(Detection):
    """A device calls a nameless server by TLS and then only answers, as a reverse shell does.

    The server sends short messages of differing sizes at a person's pace, and each is answered at once.
    """

    name, kind = "encrypted_shell", Kind.SHELL
    only_protocols = (Protocol.TLS,)
    idle = 2 * HOUR

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.opening & (flows.duration >= 2) & ~flows.inbound)):
            return
        if not (flows := flows.where(flows.read_as(*self.only_protocols)).unless(self.clouds, self.brokers)):
            return
        sizes = flows.record("first_sizes") * np.where(flows.from_src, 1, -1)[:, None]
        paused = flows.record("first_gaps") >= _PAUSE_MILLISECONDS
        orders, answers = -sizes[:, :-1], sizes[:, 1:]
        rounds = paused[:, :-1] & (orders > 0) & (orders <= _COMMAND_BYTES) & (answers > 0) & ~paused[:, 1:]
        speaks_first = (paused & (sizes > 0)).any(axis=1)
        prints = (rounds & (answers > 3 * orders)).any(axis=1)
        found = flows.where(_differ(orders, rounds) & _differ(answers, rounds) & prints & ~speaks_first)
        yield self.found(found, by=(found.sender, found.receiver))

    @exception
    def clouds(self, flows: Flows) -> Column:
        """A maker's cloud sends short orders too. It has a name, or the device has long known it."""
        return flows.has_name | (flows.mature & flows.usual_peer)

    @exception
    def brokers(self, flows: Flows) -> Column:
        """A subscriber is sent its owner's orders and answers with its state, and small ones give no name."""
        return flows.to_port(*_BROKER_PORTS)

    def describe(self, case: Case, who: Who) -> Description:
        return Description(
            f"{who.receiver} may have a command line on {who.sender}, which called it {on_service(case)} "
            "by TLS and then only answered short messages: find out who owns that address.",
            Severity.MEDIUM,
            technique=Technique(id="T1573", name="Encrypted Channel"),
            culprit=Party.RECEIVER,
            sure=False,
        )


def _differ(sizes: Column, chosen: Column) -> Column:
    """Heartbeats are all of one size."""
    largest = np.where(chosen, sizes, 0).max(axis=1, keepdims=True)
    return (chosen & (sizes < largest)).any(axis=1)
