"""Which conversation gives way when the table is full."""

from redshank_core.flows import SECOND, Trait
from redshank_core.jit import compiled
from redshank_core.vocabulary import Proto
from sensors.meter.layout import DORMANT, Table
from sensors.meter.prefetch import prefetch_victims
from sensors.meter.records import emit, is_answered, is_closed, is_open
from sensors.meter.table import first_on, remove

_CANDIDATES = 16
_TIME_TO_ANSWER = SECOND // 10
_SPENT, _AWAITS_ANSWER, _CONVERSATION = range(3)


@compiled
def make_room(table: Table) -> None:
    """Dormant conversations may keep a quarter of the table, so that a flood costs none its direction."""
    registers = table.registers[0]
    crowded = 4 * registers["on_wheel"] < 3 * len(table.tracks)
    slot = first_on(table, DORMANT) if crowded else _victim(table)
    registers["evicted"] += is_open(table.flows[slot])
    emit(table, slot, Trait.EVICTED.value)
    remove(table, slot)


@compiled
def _victim(table: Table) -> int:
    """A hand goes round the table. Each slot that it frees is filled at once, so it meets the oldest next."""
    registers = table.registers[0]
    prefetch_victims(table)
    best = (_CONVERSATION + 1, 0, 0)
    for _ in range(_CANDIDATES):
        slot = registers["hand"]
        registers["hand"] = slot + 1 if slot + 1 < len(table.tracks) else 0
        worth = _worth(table, slot)
        if worth == _SPENT:
            return slot
        candidate = (worth, table.flows[slot]["end"], slot)
        best = candidate if candidate < best else best
    return best[2]


@compiled
def _worth(table: Table, slot: int) -> int:
    flow = table.flows[slot]
    if table.tracks[slot]["established"]:
        return _SPENT if is_closed(table, slot) else _CONVERSATION
    if is_answered(table, slot):
        return _CONVERSATION if flow["proto"] == Proto.UDP else _SPENT
    return _AWAITS_ANSWER if table.clock[0]["now"] - flow["start"] < _TIME_TO_ANSWER else _SPENT
