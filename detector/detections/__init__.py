"""The built-in detections, one file each. None imports another."""

# The files, in the order in which they are listed. `incidents.precedence` says in which they run.
BUILT_IN = (
    "scan",
    "flood",
    "broadcast_flood",
    "brute_force",
    "arp_spoof",
    "new_service",
    "new_neighbour",
    "beacon",
    "held_channel",
    "command_channel",
    "odd_channel",
    "upload",
    "classifier",
)
BUILT_IN += tuple(m.name for m in __import__("pkgutil").iter_modules(__path__) if m.name not in BUILT_IN)  # type: ignore[assignment]
