"""Where pandas is installed, Arrow imports it for its first array. That takes longer than a query."""

import sys
from importlib.abc import MetaPathFinder

import pyarrow as pa


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_arrow_without_pandas() -> None:
    """Arrow looks once, and again only when it is asked for a data frame."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
