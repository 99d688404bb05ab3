"""The rules that can open a finding, and their timing in seconds."""

from enum import IntEnum

import numpy as np

MINUTE, HOUR, DAY = 60, 3600, 86400
NEVER = 2**62


class Rule(IntEnum):
    """Stored in snapshots: append, and never renumber."""

    NONE = 0
    SCAN = 1
    PACKET_FLOOD = 2
    REFLECTION = 3
    CONNECTION_FLOOD = 4
    GUESSING = 5
    ARP_SPOOF = 6
    NEW_SERVICE = 7
    NEW_NEIGHBOUR = 8
    BEACON = 9
    HELD_CHANNEL = 10
    COMMAND_CHANNEL = 11
    ODD_CHANNEL = 12
    UPLOAD = 13
    CLASSIFIER = 14


# Bits of the layers that are switched on.
WINDOWS, BASELINES, CLASSIFIER = 1, 2, 4

# A finding waits this long before it is told, so that it can give way to one that explains it better.
HOLD_ATTACK = np.int64(1)
# For a scan that may be a side of a flood: its victim's ARP requests for the forged sources, which are
# released before the flood's flows, or its own first datagrams.
HOLD_FOR_FLOOD = np.int64(20)
HOLD_CHANGE = np.int64(2 * MINUTE)
# Long enough for the slowest scan to show itself.
HOLD_ATTEMPT = np.int64(20 * MINUTE)

# A finding closes after this long without a flow.
IDLE_FLOOD = np.int64(5 * MINUTE)
IDLE_ATTACK = np.int64(20 * MINUTE)
# A bot floods one victim after another, and the answer to all of it is the same.
IDLE_BOT = np.int64(HOUR)
# More than a week, so that a weekly job stays one incident.
IDLE_CHANGE = np.int64(8 * DAY)

# Devices that make one change within this time of each other share a finding.
TOGETHER = 6 * HOUR
# An attack that is repeated within this time is part of a series.
SERIES = np.int64(DAY)
# A device or address that is silent for this long is forgotten.
MEMORY = 45 * DAY
# What an operator accepted is forgotten after this long without use.
GRANT = 400 * DAY
