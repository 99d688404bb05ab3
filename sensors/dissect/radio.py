"""Who spoke to whom in an IEEE 802.15.4, Zigbee or Bluetooth LE frame."""

from enum import IntEnum
from typing import Any, NamedTuple

from redshank_core.addresses import RADIO_LONG, RADIO_SHORT
from redshank_core.flows import Family
from redshank_core.vocabulary import Proto

_BLE_BROADCAST = 0xFFFF_FFFF_FFFF
_FIRST_SHORT_BROADCAST = 0xFFFC
_BLE_SCAN_RESPONSE = 4


class BleActivity(IntEnum):
    """Stands where a port would."""

    ADVERTISING = 1
    SCANNING = 2
    CONNECTION = 3


class End(NamedTuple):
    hi: int
    lo: int
    mac: int = 0

    @property
    def is_group(self) -> bool:
        return (
            self.lo & 0xFFFF >= _FIRST_SHORT_BROADCAST
            if self.hi == RADIO_SHORT
            else self.lo == _BLE_BROADCAST
        )


class RadioFrame(NamedTuple):
    family: Family
    proto: Proto
    src: End
    dst: End
    port: int


def radio_frame(packet: Any) -> RadioFrame | None:
    """None where the frame is corrupt or, like an acknowledgement, does not name its sender."""
    if "btle" in packet:
        return _bluetooth(packet.btle)
    wpan = packet.wpan
    if wpan.get_field("fcs_ok") in ("0", "False"):
        return None
    pan = _number(wpan, "dst_pan", "src_pan") or 0
    if "zbee_nwk" in packet and _number(packet.zbee_nwk, "src") is not None:
        # A mesh forwards over several hops; the network layer names the two ends.
        nwk = packet.zbee_nwk
        src, dst = (
            End(RADIO_SHORT, pan << 16 | (_number(nwk, side) or 0), _number(nwk, f"{side}64") or 0)
            for side in ("src", "dst")
        )
        cluster = _number(packet.zbee_aps, "cluster", "zdp_cluster") if "zbee_aps" in packet else 0
        return RadioFrame(Family.ZIGBEE, Proto.ZIGBEE, src, dst, cluster or 0)
    sender = _wpan_end(wpan, "src", pan)
    if sender is None:
        return None
    receiver = _wpan_end(wpan, "dst", pan) or End(RADIO_SHORT, pan << 16 | 0xFFFF)
    return RadioFrame(Family.WPAN, Proto.WPAN, sender, receiver, _number(wpan, "frame_type") or 0)


def _wpan_end(wpan: Any, side: str, pan: int) -> End | None:
    short, long = _number(wpan, f"{side}16"), _number(wpan, f"{side}64")
    if short is not None:
        return End(RADIO_SHORT, pan << 16 | short, long or 0)
    return None if long is None else End(RADIO_LONG, long, long)


def _bluetooth(btle: Any) -> RadioFrame | None:
    advertiser, scanner = _number(btle, "advertising_address"), _number(btle, "scanning_address")
    if advertiser is not None and btle.has_field("crc_incorrect"):
        # Noise in an address would invent a device.
        return None
    # Wireshark 4.4 renamed master and slave.
    central = _number(btle, "initiator_address", "central_bd_addr", "master_bd_addr")
    if central is not None:
        # Sniffers seldom record who sent a data frame, so all count as the central's.
        src, dst, activity = (
            central,
            advertiser or _number(btle, "peripheral_bd_addr", "slave_bd_addr"),
            BleActivity.CONNECTION,
        )
    elif scanner is not None:
        src, dst, activity = scanner, advertiser, BleActivity.SCANNING
    elif advertiser is not None:
        is_response = _number(btle, "advertising_header_pdu_type") == _BLE_SCAN_RESPONSE
        src, dst, activity = (
            advertiser,
            None,
            BleActivity.SCANNING if is_response else BleActivity.ADVERTISING,
        )
    else:
        return None
    dst = dst or _BLE_BROADCAST
    return RadioFrame(Family.BLE, Proto.BLE, End(RADIO_LONG, src, src), End(RADIO_LONG, dst, dst), activity)


def _number(layer: Any, *names: str) -> int | None:
    """The first of these fields that the layer has."""
    for name in names:
        text = layer.get_field(name)
        if text:
            return int(text.replace(":", ""), 16) if ":" in text else int(text, 0)
    return None
