"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redshank_core.errors import InputError

if TYPE_CHECKING:
    from redshank.settings import Settings

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="Captures, Zeek conn.logs or Suricata eve.json files: plain, compressed, or in a folder or zip. "
        "- is standard input.",
    ),
]
Config = Annotated[
    Path | None, typer.Option(envvar="REDSHANK_CONFIG", metavar="FILE", help="The TOML settings file.")
]
HomeNet = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CIDR",
        help="A range of your own devices; repeatable. Default: private and link-local ranges.",
    ),
]
Segment = Annotated[str | None, typer.Option(metavar="NAME", help="The network segment's name.")]
Model = Annotated[
    str | None, typer.Option(metavar="DIR|open|field|paper", help="The model bundle. Default: open.")
]
Plugin = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.py", help="A detection of your own; repeatable.")
]
Patterns = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.toml", help="Content patterns of your own; repeatable.")
]
Intel = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A list of hostile addresses, ranges and domains; repeatable."),
]
Policy = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.toml", help="Rules of who may reach whom; repeatable.")
]
Mud = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE.json[=IP,...]", help="A maker's MUD profile, and its devices if you wish; repeatable."
    ),
]
Inventory = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="Your devices' names, owners and criticality.")
]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Such as '2027-03-01 14:30' (UTC), or 2h for 2 hours ago.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Like --since.")]
History = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Keep every flow with its facts in this folder, as Parquet."),
]
Brokers = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Kafka brokers, separated by commas.")]


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def with_patterns(settings: "Settings", paths: list[Path] | None) -> "Settings":
    """Like --plugin, --patterns adds to what the settings name."""
    sensor = settings.sensor.model_copy(update={"patterns": (*settings.sensor.patterns, *(paths or ()))})
    return settings.model_copy(update={"sensor": sensor})


def with_operator_files(settings: "Settings", **flags: list[Path] | None) -> "Settings":
    """So do --intel, --policy and --mud."""
    files = {key: (*getattr(settings.detector, key), *(paths or ())) for key, paths in flags.items()}
    return settings.model_copy(update={"detector": settings.detector.model_copy(update=files)})


def refuse_overwriting(inputs: list[str], *outputs: Path | None) -> None:
    read = {Path(name).resolve() for name in inputs}
    for output in outputs:
        if output and output.resolve() in read:
            raise InputError(f"{output} is an input too; write to another file")
        # As after `scan --verdicts *.pcap`, where the first capture became the flag's value.
        if output and output.is_file() and _holds_traffic(output):
            raise InputError(f"{output} is a capture or a flow log; write to another file")


def _holds_traffic(path: Path) -> bool:
    from sensors.files.listing import holds_traffic

    return holds_traffic(path)
