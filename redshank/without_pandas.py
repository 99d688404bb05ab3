"""Where pandas is installed, Arrow imports it for its first array. That takes longer than a query.

Arrow looks once, and again only when it is asked for a data frame. So it makes an array as soon as it is
imported, while pandas is hidden. A plug-in or a library can still import pandas.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


class _ArrowLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _Finder.hides_pandas = True
        try:
            module.array([0])
        finally:
            _Finder.hides_pandas = False


class _Finder:
    hides_pandas = False

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name == "pandas" and self.hides_pandas:
            raise ModuleNotFoundError(name=name)
        spec = PathFinder.find_spec(name) if name == "pyarrow" else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _ArrowLoader(name, spec.loader.path)
        return spec


def keep_pandas_from_arrow() -> None:
    """Imports nothing, as many commands do without Arrow."""
    if not any(isinstance(each, _Finder) for each in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
