"""The `[sensor]` settings, which `scan` and `features` use too."""

from typing import Annotated

from pydantic import Field, field_validator
from pydantic_settings import NoDecode

from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.errors import InputError
from redshank_core.settings import Section


class SensorSettings(Section):
    segment: str = Field(
        "default", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$", description="The network segment's name."
    )
    home_net: Annotated[tuple[str, ...], NoDecode] = Field(
        PRIVATE_NETWORKS, min_length=1, description="The address ranges of the segment's own devices."
    )
    max_flows: int = Field(
        131_072,
        ge=16,
        le=2**24,
        description="Flows tracked at once. A full table emits its oldest flows early.",
    )
    open_tunnels: bool = Field(
        True, description="Read the packets inside GRE, ERSPAN, VXLAN, Geneve and IP in IP, not the tunnel."
    )

    @field_validator("home_net", mode="before")
    @classmethod
    def _read_ranges(cls, value: object) -> object:
        entries = [value] if isinstance(value, str) else value
        if not isinstance(entries, list | tuple):
            return value
        try:
            return Networks(cidr for entry in entries for cidr in str(entry).replace(",", " ").split()).cidrs
        except InputError as error:
            raise ValueError(str(error)) from error
