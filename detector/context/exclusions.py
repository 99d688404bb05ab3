"""What was part of an incident, and so is no part of a baseline until an operator accepts it."""

from enum import IntEnum

import numpy as np

from detector.context.profile import GENERATION, target_key
from detector.context.reading import service_code
from detector.engine.slots import ROW, Slots, Whole, find, is_full, key_of, touch
from detector.engine.table import Table, run
from detector.flow_layout import DAY, HOUR, MINUTE, Shape, Standing, record
from redshank_core.jit import Row, compiled, kernel

# An exclusion takes effect after this long, which is less than a device is learnt for by default.
# Flows that are closer together than this cannot change what
# is known of each other, so they can be judged as columns.
DELAY = 20 * HOUR
# By then a baseline has forgotten what it learnt and was not told again.
_LIFE = 2 * GENERATION + DAY
# By then the day's peak would have been taken as usual.
_TOTALS_LIFE = 3 * DAY
ACCEPTED_LIFE = 400 * DAY
# What was learnt up to this long before a finding's first flow may have been its beginning.
_LEAD_IN = 10 * MINUTE
# Less than this moves no peak that matters.
_UPLOAD_BYTES = 100_000
# Items that stand for a device's totals: its largest upload, and how many hosts and services it uses.
UPLOADS, BREADTH = np.int64(-1), np.int64(-2)

# `accepted` is 0, or stands for the incident that an operator accepted. `service` is 0 for any other item.
# The rest is how broad the device's habits were at the `first` flow.
EXCLUSION = record(i8=ROW + "starts first case accepted device service peers", flags="varied poller")


class Ruling(IntEnum):
    NONE = 0
    EXCLUDED = 1
    ACCEPTED = 2


class Exclusions:
    def __init__(self) -> None:
        self.table = Table(EXCLUSION, 65_536)

    def add(
        self, views: np.ndarray, index: np.ndarray, since: np.ndarray, case: int, accepted: int, broad: bool
    ) -> None:
        """`since` has when each flow's behaviour began. A `broad` one goes to many hosts or ports."""
        run(_exclude, [self.table], views, index, since, case, accepted, broad)

    def accept(self, case: int, mark: int, now: int) -> None:
        rows = self.table.rows
        chosen = (rows["case"] == case) & (rows["expires"] > now)
        rows["accepted"][chosen], rows["expires"][chosen] = mark, now + ACCEPTED_LIFE
        rows["starts"][chosen] = np.minimum(rows["starts"][chosen], now)

    def retract(self, mark: int, now: int) -> bool:
        rows = self.table.rows
        chosen = (rows["accepted"] == mark) & (rows["expires"] > now)
        rows["accepted"][chosen] = 0
        return bool(chosen.any())

    def hasten(self, now: int) -> None:
        """At the end of an input nothing is left to wait for."""
        self.table.rows["starts"] = np.minimum(self.table.rows["starts"], now)

    def in_force(self, now: int) -> np.ndarray:
        """Also those that have yet to take effect."""
        rows = self.table.live_rows(now)
        return rows[rows["accepted"] == 0]


@compiled
def name_key(view: Row) -> int:
    """With the service, as a maker's domain is no stranger for one odd port."""
    return key_of(view.domain, view.habit)


@compiled
def ruling_on(table: Slots, view: Row, item: Whole) -> int:
    number = find(table, key_of(view.device, item), view.now)
    if number < 0 or table.rows[number].starts > view.now:
        return Ruling.NONE.value
    return Ruling.ACCEPTED.value if table.rows[number].accepted else Ruling.EXCLUDED.value


@kernel
def _exclude(
    table: Slots,
    views: np.ndarray,
    index: np.ndarray,
    first: int,
    since: np.ndarray,
    case: int,
    accepted: int,
    broad: bool,
) -> int:
    for n in range(first, len(index)):
        view = views[index[n]]
        if not view.enrolled or not view.sender_home or view.shape == Shape.GROUP.value:
            continue
        # A habit that is older than the incident stays. What was never learnt matters only to an acceptance.
        unlearnt = view.service_since == np.inf
        new_service = view.service_since >= since[n] - _LEAD_IN and (not unlearnt or since[n] == view.at)
        code = np.int64(service_code(view))
        items = (code, view.receiver, target_key(view), name_key(view), UPLOADS, BREADTH)
        chosen = (
            new_service and view.shape != Shape.ARP.value,
            view.new_peer,
            view.new_target,
            view.standing != Standing.TRAIL.value
            and view.domain != 0
            and not (view.usual_name and view.mature),
            view.payload - view.back_payload > _UPLOAD_BYTES,
            broad and view.talk and not view.mature,
        )
        for item in range(len(items)):
            if chosen[item]:
                expires = view.now + (_TOTALS_LIFE if item >= 4 else _LIFE)
                row = table.rows[touch(table, key_of(view.device, items[item]), view.now, expires)]
                row.starts = min(row.starts or view.now + DELAY, view.now + DELAY)
                if row.first == 0 or (view.now, np.int64(view.usual_peers)) < (row.first, row.peers):
                    row.first, row.peers = view.now, view.usual_peers
                    row.varied, row.poller = view.varied, view.poller
                row.case = max(row.case, case)
                row.device, row.service = view.device, code * (item == 0)
                row.accepted = row.accepted or accepted
        if is_full(table):
            return n + 1
    return len(index)
