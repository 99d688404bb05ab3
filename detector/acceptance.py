"""An operator's word that an incident's behaviour is normal, kept apart so that it can be taken back."""

import zlib

import numpy as np

from detector.kernels.rules import GRANT
from detector.segment import Segment


def accept(segment: Segment, incident_id: str) -> bool:
    number = segment.ledger.number_of(incident_id)
    finding = None if number is None else segment.stores["findings"].get(number, segment.clock)
    if finding is None:
        return False
    finding["accepted"] = _mark(incident_id)
    segment.review_soon(finding)
    claims = segment.stores["claims"].rows.take(segment.stores["claims"].live(segment.clock))
    grants = claims.take(np.flatnonzero((claims["finding"] == number) & (claims["device"] != 0)))
    grants["finding"], grants["expires"] = _mark(incident_id), segment.clock + GRANT
    segment.stores["grants"].put(grants, segment.clock)
    return True


def retract(segment: Segment, incident_id: str) -> bool:
    now, mark = segment.clock, _mark(incident_id)
    findings, grants = segment.stores["findings"].rows, segment.stores["grants"].rows
    accepted = np.flatnonzero((findings["accepted"] == mark) & (findings["expires"] > now))
    granted = np.flatnonzero((grants["finding"] == mark) & (grants["expires"] > now))
    for number in accepted:
        findings["accepted"][number] = 0
        # Unless its incident has yet to close, the next flow begins a new one.
        if segment.ledger.number_of(incident_id) is None:
            findings["expires"][number] = 0
    for grant in grants[granted]:
        profile = segment.stores["profiles"].get(int(grant["device"]), now)
        if profile is not None:
            codes = profile["services"]["code"]
            codes[codes == grant["service"]] = 0
    grants["expires"][granted] = 0
    return bool(len(accepted) or len(granted))


def _mark(incident_id: str) -> int:
    return 1 + zlib.crc32(incident_id.encode())
