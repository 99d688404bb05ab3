"""How a sender picks its ports, which tells a scanner from a member of a flood on random ports."""

import numpy as np

from detector.kernels.rules import MINUTE
from detector.kernels.tables import Table, Whole, find, key_of, touch
from detector.kernels.windows import has_returned
from redshank_core.jit import Row, compiled

# One random port in 60 is a well-known one. A scanner has at least one in this many.
_AIM = 16
# One random port in 128 is this close to the one before.
_CLOSE = 256
# Fewer may be chance.
_SEVERAL = 4
# A scanner has this many times the crowd's share of such ports, or comes back this many times as often.
_UNLIKE, _PERSISTENT = 4, 32
# Each bucket remembers its last few senders, so nearly every sender that has one flow in _HORIZON is known.
_BUCKETS, _HORIZON = 1024, 4096
_SMALLEST_CROWD = 64
# Probes that must stand out before their scan is told beside the flood.
_SURE = 12
_CROWD = np.int64(203)


@compiled
def note_port(ports: Row, view: Row, previous: Whole) -> None:
    ports.probes += 1
    ports.well_known += _is_well_known(view)
    ports.close += previous != 0 and 0 < abs(view.port - previous) <= _CLOSE
    ports.in_order += view.port == previous + 1
    ports.latest = view.port


@compiled
def fade(ports: Row) -> None:
    """Keep to the latest probes, as a scanner may turn to flooding."""
    if ports.probes >= 4 * _AIM:
        ports.probes, ports.well_known = ports.probes // 2, ports.well_known // 2
        ports.close, ports.in_order = ports.close // 2, ports.in_order // 2


@compiled
def is_methodical(sweeps: Table, view: Row) -> bool:
    """Do the sender's datagrams go to the well-known ports, or to one port after the other?"""
    number = find(sweeps, view.sender, view.now)
    if number < 0:
        return False
    ports = sweeps.rows[number].ports
    return ports.probes >= _AIM and max(ports.well_known * _AIM, ports.in_order * 2) > ports.probes


@compiled
def stands_out(callers: Table, windows: Table, view: Row, probe: bool) -> bool:
    """Count a flow of a flood on random ports, and say whether its sender is unlike the others."""
    crowd_key = key_of(view.receiver, view.proto + (_CROWD << 32))
    crowd = callers.rows[touch(callers, crowd_key, view.now, view.now + MINUTE)]
    key = key_of(crowd_key, view.sender)
    # A forged source is used once, and must not cost a row of its own.
    if not probe or (find(callers, key, view.now) < 0 and not _has_called(windows, crowd_key, view)):
        note_port(crowd.ports, view, np.int64(0))
        return False
    caller = callers.rows[touch(callers, key, view.now, view.now + MINUTE)]
    if caller.ports.probes == 0:
        caller.joined = crowd.ports.probes
    crowd.repeats += caller.ports.probes
    caller.repeats += caller.ports.probes
    note_port(crowd.ports, view, caller.ports.latest)
    note_port(caller.ports, view, caller.ports.latest)
    unlike = _is_unlike(caller, crowd, view)
    caller.unlike += unlike
    view.apart = caller.unlike >= _SURE
    return unlike


@compiled
def _has_called(windows: Table, crowd_key: int, view: Row) -> bool:
    # Well-known ports are rare in the flood, so their buckets remember for longer.
    bucket = key_of(crowd_key, view.sender % _BUCKETS + _BUCKETS * _is_well_known(view))
    return has_returned(windows.rows[touch(windows, bucket, view.now, view.now + MINUTE)], view)


@compiled
def _is_unlike(caller: Row, crowd: Row, view: Row) -> bool:
    own, everyone = caller.ports, crowd.ports
    others = everyone.probes - own.probes
    if others < max(_SMALLEST_CROWD, own.probes / _UNLIKE):
        return False
    usual = max(1 / _AIM, _UNLIKE * (everyone.well_known - own.well_known) / others)
    several = own.well_known >= min(own.probes, _SEVERAL)
    if _is_well_known(view) and several and own.well_known > usual * own.probes:
        return True
    usual = max(1 / _UNLIKE, _UNLIKE * (everyone.close - own.close) / others)
    if own.close >= max(_SEVERAL, usual * own.probes):
        return True
    # How often, on average, the sender of another flow had been seen before.
    usual = (crowd.repeats - caller.repeats) / others
    frequent = own.probes * _HORIZON > everyone.probes - caller.joined
    return frequent and own.probes >= _SEVERAL + _PERSISTENT * usual


@compiled
def _is_well_known(view: Row) -> bool:
    return 0 < view.port < 1024 or view.role != 0
