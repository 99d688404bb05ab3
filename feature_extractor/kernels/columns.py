"""Column numbers by name, in a form that compiled code can read: `At.dur`."""

from collections import namedtuple
from typing import Any

from redshank_core.features import FEATURE_NAMES

_Columns = namedtuple("_Columns", FEATURE_NAMES)  # type: ignore[misc]
At: Any = _Columns._make(range(len(FEATURE_NAMES)))
