"""Asks the processor for memory early. A large segment's tables do not fit its cache."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from redshank_core.jit import compiled

_LINE = 64
_READ, _KEEP_NEAR, _DATA = 0, 3, 1


@compiled
def prefetch(array: np.ndarray, index: int) -> None:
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
