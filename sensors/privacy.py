"""`sensor.names = false`: names stay at home too."""

import numpy as np

from redshank_core.flows import MISSING_FIELDS, Missing

_WITHHELD = (Missing.NAMES, Missing.IDENTITY)


def withhold_names(flows: np.ndarray) -> None:
    for name in ("dhcp_name", *(name for group in _WITHHELD for name in MISSING_FIELDS[group])):
        flows[name] = np.zeros((), flows.dtype[name])
    flows["missing"] |= sum(_WITHHELD)
