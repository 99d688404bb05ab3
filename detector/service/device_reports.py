"""A segment's device baselines as status messages, for the console."""

import time
from collections.abc import Iterator

from detector.stage import Detector
from redshank_core.kafka.status import DevicesStatus

_PAGE_PROFILES = 500
_LOOK_SECONDS = 20
_REPEAT_SECONDS = 300


class DeviceReports:
    """They are large, so they are sent only for a new device, at the segment's end, and now and then."""

    def __init__(self) -> None:
        self._looked_at: dict[str, float] = {}
        self._sent: dict[str, tuple[float, int]] = {}

    def due(self, detector: Detector, segment: str, *, ended: bool) -> Iterator[DevicesStatus]:
        now, never = time.monotonic(), float("-inf")
        if not ended and now - self._looked_at.get(segment, never) < _LOOK_SECONDS:
            return
        self._looked_at[segment] = now
        profiles = detector.profiles(segment)
        sent_at, count = self._sent.get(segment, (never, 0))
        if not ended and len(profiles) == count and now - sent_at < _REPEAT_SECONDS:
            return
        self._sent[segment] = now, len(profiles)
        starts = range(0, max(len(profiles), 1), _PAGE_PROFILES)
        for page, start in enumerate(starts):
            part = profiles[start : start + _PAGE_PROFILES]
            yield DevicesStatus(
                name=segment,
                last_seen=time.time(),
                page=page,
                pages=len(starts),
                profiles=tuple(vars(each) | {"device": each.device.model_dump()} for each in part),
            )
