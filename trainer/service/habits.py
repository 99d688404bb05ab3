"""Telling a model's mistakes from its finds, among flows that nobody has labelled.

A flagged flow that raised no incident may still be an attack. But an attack comes and goes, while a mistake
about one of our devices comes back whenever that device does the same again.
"""

import numpy as np

from redshank_core.addresses import format_address
from redshank_core.features import COLUMN
from redshank_core.flows import SECOND
from redshank_core.vocabulary import PROTO_NAMES, Proto

NO_HABIT = -1
_LEAST_PERIODS = 3
# A period is this part of the time that was captured, within these bounds.
_PERIODS, _SHORTEST_PERIOD, _LONGEST_PERIOD = 12, 30 * SECOND, 3600 * SECOND
# A longer silence is taken for a pause between captures.
_LONGEST_SILENCE = 900 * SECOND
# From here up, ports are drawn anew for each connection.
_DYNAMIC_PORT = 32_768


def find_habits(samples: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """A number for each row that uses a service on which its sender is flagged in several periods."""
    segment = np.unique(samples["segment"], return_inverse=True)[1]
    columns = (segment, samples["src_hi"], samples["src_lo"], *_service(samples))
    keys = np.column_stack([each.astype(np.uint64) for each in columns])
    use = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    period = np.zeros(len(samples), np.int64)
    for own in (segment == each for each in np.unique(segment)):
        starts = samples["start"][own]
        captured = np.diff(np.sort(starts)).clip(max=_LONGEST_SILENCE).sum()
        period[own] = starts // np.clip(captured // _PERIODS, _SHORTEST_PERIOD, _LONGEST_PERIOD)
    trusted = ~samples["doubtful"]
    seen = np.unique(np.column_stack([use, period])[flagged & trusted], axis=0)
    recurs = np.bincount(seen[:, 0], minlength=len(samples)) >= _LEAST_PERIODS
    return np.where(recurs[use] & trusted, use, NO_HABIT)


def describe_habit(sample: np.ndarray) -> str:
    """Such as "192.168.1.20 to TCP port 8883", from one of its rows."""
    proto, port = (int(each) for each in _service(sample))
    device, name = format_address(int(sample["src_hi"]), int(sample["src_lo"])), PROTO_NAMES[proto].upper()
    if not port:
        return f"{device} by {name}"
    return f"{device} to {f'high {name} ports' if port == _DYNAMIC_PORT else f'{name} port {port}'}"


def _service(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    proto = np.nan_to_num(samples["values"][..., COLUMN["proto"]]).clip(0, len(PROTO_NAMES) - 1)
    return proto, np.minimum(samples["dport"], _DYNAMIC_PORT) * np.isin(proto, (Proto.TCP, Proto.UDP))
