"""`redshank alerts forward`."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import typer

from redshank.commands.options import Brokers, Config
from redshank.commands.service_options import MonitoringPort
from redshank.settings import load_settings
from redshank_core.errors import InputError


def forward(
    to: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="A file's path, syslog+udp|tcp|tls://HOST, mqtt[s]://HOST/TOPIC or http[s]://...; "
            "repeatable. Default: the [forward.to.NAME] tables of the settings.",
        ),
    ] = None,
    form: Annotated[
        str | None, typer.Option("--format", metavar="json|eve|ocsf", help="Default: json.")
    ] = None,
    min_severity: Annotated[
        str | None, typer.Option(metavar="low|medium|high|critical", help="Default: low.")
    ] = None,
    segment: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these; repeatable.")] = None,
    kind: Annotated[
        list[str] | None, typer.Option("--kind", metavar="KIND", help="Only these; repeatable.")
    ] = None,
    every_revision: Annotated[
        bool | None, typer.Option("--every-revision", help="Not only openings and escalations.")
    ] = None,
    history: Annotated[
        bool | None,
        typer.Option(
            "--history/--no-history", help="A new destination gets what Kafka has. Default: it does."
        ),
    ] = None,
    secret_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A webhook's signing key.")] = None,
    ca_file: Annotated[Path | None, typer.Option(metavar="FILE", help="PEM certificates to trust.")] = None,
    certificate_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A PEM client certificate, for mutual TLS.")
    ] = None,
    key_file: Annotated[Path | None, typer.Option(metavar="FILE", help="That certificate's key.")] = None,
    allow_plaintext: Annotated[
        bool | None, typer.Option("--allow-plaintext", help="Send without TLS beyond loopback.")
    ] = None,
    brokers: Brokers = None,
    monitoring_port: MonitoringPort = None,
    config: Config = None,
) -> None:
    """Deliver incidents and health events to files, syslog, MQTT and webhooks, at least once."""
    flags = {
        "format": form,
        "min_severity": min_severity,
        "segments": segment,
        "kinds": kind,
        "every_revision": every_revision,
        "history": history,
        "secret_file": secret_file,
        "ca_file": ca_file,
        "certificate_file": certificate_file,
        "key_file": key_file,
        "allow_plaintext": allow_plaintext,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    if given and not to:
        raise InputError("those flags go with --to; a destination in the settings has keys of its own")
    named = {destination_name(url, given): {"url": url} | given for url in to or ()}
    settings = load_settings(
        config,
        kafka={"brokers": brokers},
        monitoring={"port": monitoring_port},
        forward={"to": named or None},
    )
    chosen = {name: settings.forward.to[name] for name in named or settings.forward.to}
    if not chosen:
        raise InputError("give --to, or a [forward.to.NAME] table in the settings")
    # The other `alerts` commands do without its libraries.
    from redshank.forward.run import run_forwarder
    from redshank_core.kafka.readiness import run_kafka_service

    with run_kafka_service("forwarder", settings.monitoring, settings.kafka) as service:
        run_forwarder(service, settings.kafka, settings.forward.model_copy(update={"to": chosen}))


def destination_name(url: str, flags: dict[str, Any]) -> str:
    """The same command goes on from its own bookmark, and one that selects otherwise has another."""
    place = url if "://" in url else Path(url).expanduser().resolve()
    selection = [flags.get(name) for name in ("format", "min_severity", "segments", "kinds")]
    return "to-" + hashlib.sha256(f"{place} {selection}".encode()).hexdigest()[:8]
