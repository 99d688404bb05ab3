"""What the detections of control protocols share."""

import numpy as np

from detector.context.flows import Column, Flows
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol

_NAMES = {
    Protocol.MODBUS: "Modbus",
    Protocol.S7: "S7",
    Protocol.DNP3: "DNP3",
    Protocol.IEC104: "IEC-104",
    Protocol.BACNET: "BACnet",
    Protocol.ENIP: "EtherNet/IP",
    Protocol.MQTT: "MQTT",
    Protocol.COAP: "CoAP",
}
CONTROL_PROTOCOLS = tuple(_NAMES)
CHANGES = ("writes", "controls", "programs")
REQUESTS = ("reads", "identifies", *CHANGES)


def total(flows: Flows, *counts: str) -> Column:
    """The sum of these facts, as a number that does not overflow."""
    return sum((flows.record(name) for name in counts), np.zeros(len(flows), np.int64))


def protocol_name(case: Case) -> str:
    """Of a case whose findings have the note `spoken=flows.protocol`."""
    return _NAMES[Protocol(int(case.most("spoken")))]
