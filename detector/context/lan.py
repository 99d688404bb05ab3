"""What the detections of false answers on a local network share."""

import numpy as np

from detector.context.flows import Column, Flows
from detector.engine.counter import key
from redshank_core.addresses import format_address

# Bits of a MAC. No frame may come from a group, and a phone's private address has no maker.
GROUP_MAC, PRIVATE_MAC = 1 << 40, 1 << 41
LINK_LOCAL_PREFIX = 0xFE80 << 48


def offer_has(flows: Flows, traits: int) -> Column:
    """Has it any of these bits of `OfferTrait`?"""
    return flows.record("offer_traits") & int(traits) != 0


def station(flows: Flows) -> Column:
    """A key for what sent the frames, whichever address it used: its MAC, or without one its address."""
    return key(np.where(flows.sender_mac != 0, flows.sender_mac, flows.sender), flows.vlan)


def maker(macs: Column) -> Column:
    return macs >> 24


def is_private(macs: Column) -> Column:
    return macs & (GROUP_MAC | PRIVATE_MAC) == PRIVATE_MAC


def blamed_on(flows: Flows, chosen: Column, hi: Column, lo: Column) -> Flows:
    """With this local address as the sender of the chosen flows, whose own is forged or a victim's."""
    own: dict[str, Column | int] = {"sender": key(hi, lo), "sender_hi": hi, "sender_lo": lo}
    own |= {"sender_home": True, "sender_device": 0}
    columns = {name: np.where(chosen, values, getattr(flows, name)) for name, values in own.items()}
    # No baseline may unlearn anything for a flow that its device did not send.
    return flows.changed(**columns, proven=flows.proven & ~chosen, enrolled=flows.enrolled & ~chosen)


def address_texts(addresses: np.ndarray) -> Column:
    """For a note, from rows of a high and a low half. Empty where there is no address."""
    distinct, places = np.unique(addresses, axis=0, return_inverse=True)
    texts = [format_address(hi, lo) if hi or lo else "" for hi, lo in distinct.tolist()]
    return np.array(texts, "S")[places.ravel()]
