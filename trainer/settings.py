"""The `[trainer]` settings."""

from pydantic import Field

from redshank_core.settings import Section


class TrainerSettings(Section):
    seed: int = Field(0, description="The seed of every random choice in training.")
