"""The rows of a segment's state.

Times named `*_ns` are packet times, for people. All others are seconds on the segment's own clock,
which never steps back. Addresses are signed here, so that all arithmetic stays in one integer type.
"""

from typing import Any

import numpy as np

from redshank_core.features import FEATURE_NAMES
from redshank_core.flows import DHCP_NAME_BYTES, FLOW
from redshank_core.incident import MAX_SAMPLE_FLOWS
from redshank_core.vocabulary import CATEGORIES

TARGETS, RECENT_SENDERS = 64, 8
SERVICES, CHANNELS, FILTER_WORDS = 24, 32, 32
EXACT_SLOTS, EXACT_COUNT, REGISTERS = 1280, 1024, 1024
SCORE_BINS = 32


def _record(*parts: tuple[Any, ...], i8: str = "", f8: str = "", f4: str = "", flags: str = "") -> np.dtype:
    groups = (("i8", i8), ("f8", f8), ("f4", f4), ("?", flags))
    scalars = [(name, kind) for kind, names in groups for name in names.split()]
    return np.dtype([*scalars, *parts], align=True)


# Every table's rows begin so. `born` and `seen` are the first and the latest use.
_ROW = "key born seen expires "

SEGMENT = _record(
    # How many recent flows had each attack score.
    ("scores", "f8", SCORE_BINS),
    i8="""clock offset next_review findings_made findings_open layers learning
    scored scored_since calibrated suspected suspect victim""",
    # `began` is the earliest start of a flow in this input.
    f8="score_bar flagged_share began",
    flags="running",
)

# One flow as the rules see it: `sender` began it, or alone sent anything. From `rule` on, the hit.
VIEW = _record(
    i8="""now start_ns shape proto service port sender_port role
    sender sender_hi sender_lo sender_mac receiver receiver_hi receiver_lo receiver_mac
    ttl back_ttl packets bytes payload flags back_packets back_bytes back_payload back_flags
    device profile channel sweep category
    rule key shared_key parent_key series_key wave_key hold idle earlier_flows earlier_packets first_ns""",
    f8="at until probability observed usual",
    flags="""sender_home receiver_home ipv4 fresh oriented answered closed under_way cut_off
    known known_peer known_service known_target routed own_mac mature poller
    many_senders mixed routine off_hours scattered apart refused""",
)

# A count that leaks away with time.
WINDOW = _record(
    ("senders", "i4", RECENT_SENDERS),
    i8=_ROW + "flows packets first_ns sender changes payload",
    f8="level at since",
    flags="hot varied",
)

_TARGET = _record(
    ("host", "i4"),
    ("service", "i4"),
    ("flows", "i4"),
    ("tries", "i4"),
    ("network", "i4"),
    ("subnet", "i4"),
    i8="first_ns",
    f8="at",
    f4="host_weight port_weight",
    flags="passing failed pooled",
)
# The ports of some probes: how many were well known, close to the one before, or the very next.
_PORTS = _record(i8="probes well_known close in_order latest")
# What one sender has lately tried in vain.
SWEEP = _record(("targets", _TARGET, TARGETS), ("ports", _PORTS), i8=_ROW + "used next")
# One sender in a flood on random ports, or all. Each probe adds its sender's earlier ones to `repeats`.
CALLER = _record(("ports", _PORTS), i8=_ROW + "repeats joined unlike")

_CLAIMANT = _record(i8="mac first_ns flows claims pushes announces target", f8="since last repeated")
# Who says that an IPv4 address is theirs.
BINDING = _record(("owner", _CLAIMANT), ("rival", _CLAIMANT), i8=_ROW, f8="returned disputed", flags="leased")

# A MAC address, or an IP address that no MAC stands for.
HOST = _record(
    ("name", "u1", DHCP_NAME_BYTES),
    i8=_ROW + "mac hi lo address address6 vlan moves",
    f8="moved",
    flags="shared confirmed",
)

_SERVICE = _record(("code", "i4"), ("streak", "i4"), i8="rhythms", f8="at", f4="gap", flags="held")
# A device's traffic with one outside address and port.
_CHANNEL = _record(
    *(
        (name, "i4")
        for name in ("service", "network", "flows", "attempts", "failures", "gaps", "rule", "told")
    ),
    i8="key first_ns",
    f8="first last beat uploading",
    f4="period jitter held bytes volume",
    flags="early novel named",
)
PROFILE = _record(
    ("services", _SERVICE, SERVICES),
    ("channels", _CHANNEL, CHANNELS),
    # Bloom filters of two generations: the hosts that it talks to, the admin ports that it uses,
    # and each service of a neighbour that has answered it.
    ("peers", "i8", 2 * FILTER_WORDS),
    ("doors", "i8", 2 * FILTER_WORDS),
    ("targets", "i8", 2 * FILTER_WORDS),
    i8=_ROW + "generation day peer_count first_targets hours hours_today changes",
    f8="volume volume_at peak day_peak crowded_at",
    flags="varied restarted",
)

# A service that the classifier flags outside any incident.
EXCUSE = _record(i8=_ROW + "spells spell_ends")

# Leads from what a rule matched to its finding, or in `grants` to the incident that an operator accepted.
# `device` is set where that was a change of one device, and `service` where the change was a new service.
# `opened` counts the findings of a series.
CLAIM = _record(i8=_ROW + "finding device service opened")

# The commonest of some values, and how many different ones there were.
TALLY = _record(
    ("exact", "i4", EXACT_SLOTS),
    ("registers", "u1", REGISTERS),
    i8="leader named hi lo mac votes total distinct",
)
FINDING = _record(
    ("senders", TALLY),
    ("receivers", TALLY),
    ("services", TALLY),
    ("samples", FLOW, MAX_SAMPLE_FLOWS),
    ("categories", "i8", len(CATEGORIES)),
    # The features of the flow that the classifier was surest of.
    ("features", "f8", len(FEATURE_NAMES)),
    # `accepted` is 0, or stands for the id of its incident.
    i8=_ROW
    + "rule due idle first_ns last_ns flows packets bytes sampled proto "
    + "sender_mac usual_peers accepted",
    f8="observed usual surest probability_sum",
    flags="sender_home receiver_home many_senders verified routine off_hours overflow talked apart",
)
