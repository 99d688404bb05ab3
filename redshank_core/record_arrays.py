"""Saved record arrays, brought to the record type of today."""

from collections.abc import Mapping

import numpy as np


def convert_records(saved: np.ndarray, dtype: np.dtype, defaults: Mapping[str, object] = {}) -> np.ndarray:
    """A copy of `saved` as `dtype`, matched by field name, in nested records too.

    A field that `saved` lacks holds its entry in `defaults`, else 0, and one that `dtype` lacks is dropped.
    A field may have become wider or longer. Raises TypeError for any other change, which could lose values.
    """
    converted = np.zeros(saved.shape, dtype)
    for name in dtype.names or ():
        if name not in (saved.dtype.names or ()):
            converted[name] = defaults.get(name, converted[name])
            continue
        old, new = saved[name], converted[name]
        if old.ndim != new.ndim or any(was > now for was, now in zip(old.shape, new.shape, strict=True)):
            raise TypeError(f"field {name} has changed its shape")
        if old.dtype.names and new.dtype.names:
            old = convert_records(old, new.dtype)
        np.copyto(new[tuple(map(slice, old.shape))], old, casting="safe")
    return converted
