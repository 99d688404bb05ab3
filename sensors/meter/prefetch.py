"""Asks the processor early for the rows that coming packets need. A crowded table does not fit its cache."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from redshank_core.jit import Row, compiled
from sensors.meter.layout import NONE, Table
from sensors.meter.table import bucket_of

# So many slots stay in the processor's cache unasked.
_CACHED_SLOTS = 2048
_PACKETS_AHEAD = 4
_LINE = 64
_READ, _KEEP_NEAR, _DATA = 0, 3, 1


@compiled
def prefetch_ahead(table: Table, packets: np.ndarray, index: int) -> None:
    if table.registers[0]["slots_touched"] > _CACHED_SLOTS and index + 2 * _PACKETS_AHEAD < len(packets):
        _prefetch(table.buckets, _likely_bucket(table, packets[index + 2 * _PACKETS_AHEAD]))
        slot = table.buckets[_likely_bucket(table, packets[index + _PACKETS_AHEAD])]
        if slot != NONE:
            _prefetch(table.flows, slot)
            _prefetch(table.tracks, slot)
            _prefetch(table.sides, slot)


@compiled
def _likely_bucket(table: Table, packet: Row) -> int:
    return bucket_of(table, packet, packet["sport"], packet["dport"], table.vlan_zones[packet["vlan"]])


@compiled
def _prefetch(array: np.ndarray, index: int) -> None:
    """All of `array[index]`. It is only a hint: nothing is read, so no index is wrong."""
    size = array.strides[0]
    start = array.ctypes.data + index * size
    for offset in range(0, size + _LINE - 1, _LINE):
        _fetch_line(start + min(offset, size - 1))


@intrinsic
def _fetch_line(_typing: object, address: types.Integer) -> tuple[Any, Any]:
    def generate(_context: object, builder: ir.IRBuilder, _signature: object, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        hints = map(cgutils.int32_t, (_READ, _KEEP_NEAR, _DATA))
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *hints])

    return types.void(types.intp), generate
