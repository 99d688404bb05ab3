"""The `[history]` settings."""

from pathlib import Path

from pydantic import Field

from redshank_core.settings import Section


class HistorySettings(Section):
    dir: Path | None = Field(None, description="The folder that keeps every flow. Default: none is kept.")
    keep_days: float | None = Field(
        None, gt=0, description="Flows are deleted so long after they were stored. Default: never."
    )
    max_gigabytes: float | None = Field(
        None, gt=0, description="Above this size, what was stored first is deleted. Default: no limit."
    )
    flush_seconds: float = Field(
        10, ge=0.1, le=600, description="How often the historian stores what has come."
    )
    group_readable: bool = Field(False, description="New files can be read by their group too.")
