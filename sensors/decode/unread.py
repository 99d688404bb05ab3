"""Whether so little of the input was understood that finding nothing in it proves nothing."""

from sensors.decode.layers import SKIP_REASONS, Layer
from sensors.tally import Tally

UNKNOWN_LINK = "unknown link type"
_HOUSEKEEPING = SKIP_REASONS[Layer.NOT_IP]


def unknown_links(tally: Tally) -> str:
    """Names those whose frames were skipped, if there are any."""
    return ", ".join(reason for reason in tally.skipped if reason.startswith(UNKNOWN_LINK))


def mostly_unread(tally: Tally) -> dict[str, int]:
    """The packets that could not be read, by reason, if they outnumber those that could."""
    unread = {
        reason: count
        for reason, count in tally.skipped.items()
        if reason.startswith(UNKNOWN_LINK) or (reason in SKIP_REASONS.values() and reason != _HOUSEKEEPING)
    }
    if tally.unread_tunnels:
        unread["in a tunnel, in an unknown form"] = tally.unread_tunnels
    return unread if 2 * sum(unread.values()) > tally.packets - tally.skipped[_HOUSEKEEPING] else {}


def unread_warning(tally: Tally) -> str:
    if unread := mostly_unread(tally):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in unread.items())
        share = f"{sum(unread.values()):,} of {tally.packets:,} packets"
        return f"{share} were not understood ({reasons}), so an attack may have gone unseen"
    if 0 < tally.packets == tally.skipped[_HOUSEKEEPING]:
        return "no packet holds IP or ARP, so nothing could be judged"
    return ""
