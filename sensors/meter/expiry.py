"""When a record is let go, and the wheel that does it."""

from redshank_core.flows import SECOND
from redshank_core.jit import compiled
from redshank_core.vocabulary import Proto
from sensors.meter.layout import DORMANT, NONE, OUTBOX_SLACK, WHEEL_SECONDS, Table
from sensors.meter.records import emit, is_answered, is_closed, is_open
from sensors.meter.table import first_on, move_to, remove

LONGEST_RECORD = 60 * SECOND
# Silence that ends a record.
CLOSED_IDLE = 2 * SECOND
CONTROL_IDLE = 5 * SECOND
UNANSWERED_IDLE = 10 * SECOND
DATAGRAM_IDLE = 30 * SECOND
# Silence after which a packet with the same key is a new conversation.
CLOSED_MEMORY = 30 * SECOND
DATAGRAM_MEMORY = 120 * SECOND
CONNECTION_MEMORY = 7500 * SECOND  # TCP's default keep-alive comes every two hours

_CONTROL = (Proto.ICMP.value, Proto.ICMP6.value, Proto.ARP.value)


@compiled
def _idle_limit(table: Table, slot: int) -> int:
    proto = table.flows[slot]["proto"]
    if proto in _CONTROL:
        return CONTROL_IDLE
    if is_closed(table, slot):
        return CLOSED_IDLE
    if is_answered(table, slot) and proto != Proto.TCP:
        return DATAGRAM_IDLE
    if table.tracks[slot]["established"]:
        return LONGEST_RECORD
    # Retries double their gap, so wait for the next one: they are all one attempt.
    return max(UNANSWERED_IDLE, 2 * min(table.tracks[slot]["last_gap"], LONGEST_RECORD) + CLOSED_IDLE)


@compiled
def forgotten_at(table: Table, slot: int) -> int:
    flow = table.flows[slot]
    if is_closed(table, slot):
        return flow["end"] + CLOSED_MEMORY
    if table.tracks[slot]["established"]:
        return flow["end"] + CONNECTION_MEMORY
    if is_answered(table, slot) and flow["proto"] != Proto.TCP and flow["proto"] not in _CONTROL:
        return flow["end"] + DATAGRAM_MEMORY
    return flow["end"] + _idle_limit(table, slot)


@compiled
def due_second(table: Table, slot: int) -> int:
    """The second at whose end the slot needs attention."""
    flow = table.flows[slot]
    if not is_open(flow):
        return forgotten_at(table, slot) // SECOND
    return min(flow["start"] + LONGEST_RECORD, flow["end"] + _idle_limit(table, slot)) // SECOND


@compiled
def schedule(table: Table, slot: int, due: int) -> None:
    second = table.registers[0]["second"]
    table.tracks[slot]["due_second"] = due = max(due, second)
    move_to(table, slot, due % WHEEL_SECONDS if due - second < WHEEL_SECONDS else DORMANT)


@compiled
def outbox_is_full(table: Table) -> bool:
    return table.registers[0]["outbox_rows"] >= len(table.outbox) - OUTBOX_SLACK


@compiled
def turn_wheel(table: Table, target: int) -> bool:
    """End every second before `target`. False if the outbox filled first."""
    registers = table.registers[0]
    while registers["second"] < target and registers["on_wheel"]:
        slot = first_on(table, registers["second"] % WHEEL_SECONDS)
        if slot == NONE:
            registers["second"] += 1
        elif outbox_is_full(table):
            return False
        else:
            _attend(table, slot)
    registers["second"] = max(registers["second"], target)
    oldest = first_on(table, DORMANT)
    while oldest != NONE and table.tracks[oldest]["due_second"] < target:
        remove(table, oldest)
        oldest = first_on(table, DORMANT)
    return True


@compiled
def _attend(table: Table, slot: int) -> None:
    """A packet only ever moves a slot earlier on the wheel, so the slot may not be due yet."""
    second = table.registers[0]["second"]
    due = due_second(table, slot)
    if due <= second:
        emit(table, slot, 0)
        due = forgotten_at(table, slot) // SECOND
    if due <= second:
        remove(table, slot)
    else:
        schedule(table, slot, due)
