"""The `redshank` command, the embedded pipeline, the console, the forwarder and the public Python API.

The names in `__all__` are the API. They are imported on first use, so that the command starts quickly.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from redshank.api import Incident, InputError, Kind, Severity, Status, alerts, scan

__all__ = ["Incident", "InputError", "Kind", "Severity", "Status", "alerts", "scan"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'redshank' has no attribute {name!r}")
    import redshank.api

    return getattr(redshank.api, name)
