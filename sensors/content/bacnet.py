"""BACnet/IP. Its devices are peers, so one conversation may hold the requests of both sides."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, byte
from sensors.content import operations as op
from sensors.content.layout import Reading

_FIRST_PORT, _LAST_PORT, _BACNET_IP, _VERSION = 47808, 47823, 0x81, 1
# By the link's function: where the network header begins, and what the messages without one do.
_NETWORK_AT = op.table({4: (9, 10, 11), 10: (4,)})
_LINK_OPERATIONS = op.table({op.WRITE: (1, 8), op.IDENTIFY: (2, 6)})
_LAST_LINK_FUNCTION = 12
_NETWORK_MESSAGE, _HAS_DESTINATION, _HAS_SOURCE = 0x80, 0x20, 0x08
_CONFIRMED, _UNCONFIRMED, _ERROR, _ABORT, _SEGMENTED = 0, 1, 5, 7, 0x08
_READ_PROPERTY, _WHO_HAS, _WHO_IS = 12, 7, 8
_SERVICES = op.table(
    {
        op.READ: (3, 4, 5, 6, _READ_PROPERTY, 13, 14, 26, 28, 29),
        op.WRITE: (8, 9, 10, 11, 15, 16),
        op.CONTROL: (17, 20, 27),
        op.PROGRAM: (7,),
    }
)
_NOTIFICATIONS = (1, 2, 31)
# A device's software version, firmware, model and vendor.
_DEVICE, _IDENTITY_PROPERTIES = 8, (12, 44, 70, 120, 121)
_OBJECT_TAG, _PROPERTY_TAG = 0x0C, 0x19


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if _size(data, at, end, reading) != end - at or at == end:
        return 0
    network = at + _NETWORK_AT[byte(data, at + 1)]
    usual_port = _FIRST_PORT <= reading.packet["dport"] <= _LAST_PORT
    return Protocol.BACNET.value if usual_port or (network < end and byte(data, network) == _VERSION) else 0


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + 4 > end or byte(data, at) != _BACNET_IP or byte(data, at + 1) > _LAST_LINK_FUNCTION:
        return op.UNFRAMED
    # Some devices pad their datagrams.
    return end - at if 4 <= be16(data, at + 2) <= end - at else op.UNFRAMED


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    link_function = byte(data, at + 1)
    if not _NETWORK_AT[link_function]:
        return _LINK_OPERATIONS[link_function]
    at += _NETWORK_AT[link_function]
    if at + 2 > end or byte(data, at) != _VERSION:
        return op.MALFORMED
    control, at, station = byte(data, at + 1), at + 2, -1
    if control & _NETWORK_MESSAGE:
        return op.NOTHING
    for has_address in (_HAS_DESTINATION, _HAS_SOURCE):
        if control & has_address:
            if at + 3 > end or at + 3 + byte(data, at + 2) > end:
                return op.MALFORMED
            network, at = be16(data, at), at + 3 + byte(data, at + 2)
            if has_address == _HAS_DESTINATION:
                station = network << 8 | byte(data, at - 1)
    at += control & _HAS_DESTINATION != 0  # the hop count
    return _application(data, at, end, station, reading) if at + 2 <= end else op.MALFORMED


@compiled
def _application(data: np.ndarray, at: int, end: int, station: int, reading: Reading) -> int:
    kind, is_segmented = byte(data, at) >> 4, byte(data, at) & _SEGMENTED != 0
    if kind == _UNCONFIRMED:
        return op.IDENTIFY if byte(data, at + 1) in (_WHO_HAS, _WHO_IS) else op.NOTHING
    if kind != _CONFIRMED:
        return op.MALFORMED if kind > _ABORT else op.REFUSAL if kind >= _ERROR else op.NOTHING
    body = at + (6 if is_segmented else 4)
    if body > end:
        return op.MALFORMED
    service = byte(data, body - 1)
    if service in _NOTIFICATIONS or (is_segmented and byte(data, at + 3)):
        return op.NOTHING
    op.note_request(reading, service)
    if station >= 0:
        op.note_unit(reading, station)
    if service != _READ_PROPERTY:
        return _SERVICES[service]
    if body + 7 > end or byte(data, body) != _OBJECT_TAG:
        return op.MALFORMED
    of_device = be16(data, body + 1) >> 6 == _DEVICE and byte(data, body + 5) == _PROPERTY_TAG
    return op.IDENTIFY if of_device and byte(data, body + 6) in _IDENTITY_PROPERTIES else op.READ


read = op.reader(_size, _operation)
