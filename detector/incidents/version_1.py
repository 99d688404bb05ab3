"""The keys under which version 1 of the state holds open incidents and acceptances. They are hashes, so they
cannot be converted, only made again from a flow."""

import numpy as np

from detector.engine.counter import key
from detector.incidents.intake import Run

FORMER = "version 1/"
_CHANNELS = ("beacon", "held_channel", "command_channel", "odd_channel")


def former_name(former_key: int) -> str:
    return f"{FORMER}{former_key}"


def former_names(run: Run) -> list[str]:
    return [former_name(each) for each in _former_keys(run)]


def fingerprint(of: int) -> int:
    return (of >> 8 & 0x3FFFFFFF) | 0x40000000


def _key(left: int, right: int) -> int:
    return int(key(np.array([(left + 2**63) % 2**64 - 2**63]), right)[0])


def _former_keys(run: Run) -> list[int]:
    flow = run.flow
    match run.found.detection.name:
        case "scan":
            return [_key(flow.sender, 201)]
        case "flood":
            return [_key(flow.receiver, 103), _key(flow.sender, 104)]
        case "brute_force":
            return [_key(flow.sender + 302, flow.service), _key(flow.receiver, flow.service + (304 << 32))]
        case "arp_spoof":
            return [_key(flow.sender, 401)]
        case "classifier":
            return [_key(flow.receiver, 601)]
        case "new_service":
            return [_key(flow.device, flow.habit + (501 << 32))]
        case "new_neighbour":
            return [_key(flow.device, flow.service + (502 << 32))]
        case "upload":
            return [_key(_key(fingerprint(flow.network), flow.habit + (504 << 32)), flow.device)]
        case name if name in _CHANNELS:
            own = _key(_key(fingerprint(flow.network), flow.habit + (503 << 32)), flow.device)
            return [own, *[_key(flow.device, 503 << 32)] * (name == "odd_channel")]
    return []
