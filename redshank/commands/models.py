"""`redshank models`: keys, versions and their roll-out."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from redshank.commands.model_options import By, Key, Note, Trust, who
from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import Format, ListFormat, StateDir, connect, open_topics
from redshank.output.model_tables import describe_version, print_summary, print_version
from redshank.output.terminal import say, warn
from redshank.settings import load_settings
from redshank_core.errors import InputError
from redshank_core.feedback.actions import Retrain, make
from redshank_core.feedback.topic import send_action
from redshank_core.model.bundle import load_bundle
from redshank_core.rollout.messages import Order
from redshank_core.rollout.publisher import Publisher
from redshank_core.rollout.reports import Stage
from redshank_core.rollout.signing import generate_key
from redshank_core.rollout.summary import open_catalogue, read_summary
from trainer.output import prepare_output, write_bundle
from trainer.service.delivery import with_own_key

app = new_app()
Version = Annotated[str, typer.Argument(metavar="VERSION", help="A published version, or its hash's start.")]


@app.callback()
def models() -> None:
    """Change the model of running detectors."""


@app.command()
def keygen(path: Annotated[Path, typer.Argument(metavar="FILE")] = Path("redshank.key")) -> None:
    """Write a private key to FILE, readable by you alone, and its public key to FILE.pub."""
    print(generate_key(path))
    say(f"Keep {path} secret. Give detectors the public key, in models.trusted_keys or with --trust.")


@app.command()
def publish(
    model: Annotated[str, typer.Argument(metavar="DIR|open|field|paper")],
    key: Key = None,
    trust: Trust = None,
    note: Note = "",
    by: By = None,
    brokers: Brokers = None,
    state_dir: StateDir = None,
    config: Config = None,
) -> None:
    """Sign a bundle and publish it. Prints its version. No detector runs it until it is promoted."""
    bundle = load_bundle(model)
    with _publisher(config, brokers, state_dir, key, trust, by) as publisher:
        print(publisher.publish(bundle.files, bundle.version, note).version)
    say(f"Try it with: redshank models promote {bundle.version} --to shadow")


@app.command()
def promote(
    version: Version,
    to: Annotated[
        Stage | None, typer.Option(case_sensitive=False, help="Default: canary with --segment, else all.")
    ] = None,
    segment: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A canary; repeatable.")] = None,
    key: Key = None,
    trust: Trust = None,
    note: Note = "",
    by: By = None,
    brokers: Brokers = None,
    state_dir: StateDir = None,
    config: Config = None,
) -> None:
    """Have a version score in shadow, decide on canary segments, or decide on all."""
    stage = to or (Stage.CANARY if segment else Stage.ALL)
    if (stage is Stage.CANARY) != bool(segment):
        raise InputError("--segment names the canaries, so it goes with --to canary and with nothing else")
    with _publisher(config, brokers, state_dir, key, trust, by) as publisher:
        _confirm(publisher, publisher.promote(version, stage, segment or (), note=note))


@app.command()
def rollback(
    key: Key = None,
    trust: Trust = None,
    note: Note = "",
    by: By = None,
    brokers: Brokers = None,
    state_dir: StateDir = None,
    config: Config = None,
) -> None:
    """Withdraw the latest version, at whichever stage it is. Each further rollback goes back one more."""
    with _publisher(config, brokers, state_dir, key, trust, by) as publisher:
        last, order = publisher.catalogue.order, publisher.roll_back(note)
        _confirm(publisher, order)
    if last and last.stage is Stage.SHADOW and order.current:
        say(f"That only ended a shadow. {order.current} still decides; to withdraw it, roll back again.")


@app.command("list")
def list_versions(
    form: Format = ListFormat.TABLE,
    trust: Trust = None,
    brokers: Brokers = None,
    state_dir: StateDir = None,
    config: Config = None,
) -> None:
    """Show the versions, every step so far, and who runs what."""
    summary = read_summary(
        open_topics(config, brokers, state_dir), load_settings(config, models={"trusted_keys": trust}).models
    )
    if form is ListFormat.JSON:
        print(summary.model_dump_json())
    else:
        print_summary(summary)


@app.command()
def show(
    version: Version,
    form: Format = ListFormat.TABLE,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write its bundle here.")] = None,
    trust: Trust = None,
    brokers: Brokers = None,
    state_dir: StateDir = None,
    config: Config = None,
) -> None:
    """Show a version's lineage, data and metrics, and where it runs."""
    cluster, settings = (
        open_topics(config, brokers, state_dir),
        load_settings(config, models={"trusted_keys": trust}).models,
    )
    if save and not settings.trusted_keys:
        raise InputError(
            "--save needs a key to check the signature with: pass --trust or set models.trusted_keys"
        )
    with closing(open_catalogue(cluster, settings)) as catalogue:
        release = catalogue.find(version)
        bundle = catalogue.load(release.version)
    if save:
        prepare_output(save)
        write_bundle(bundle, save)
    described = describe_version(release, bundle, read_summary(cluster, settings))
    if form is ListFormat.JSON:
        print(described.model_dump_json())
    else:
        print_version(described)


@app.command()
def retrain(note: Note = "", by: By = None, brokers: Brokers = None, config: Config = None) -> None:
    """Ask the retrainer for a new candidate now."""
    send_action(connect(config, brokers), make(Retrain, by=who(by), note=note))
    say("Asked. `redshank models list` shows what the retrainer does.")


def _publisher(
    config: Path | None,
    brokers: str | None,
    state_dir: Path | None,
    key: Path | None,
    trust: list[Path] | None,
    by: str | None,
) -> closing[Publisher]:
    settings = load_settings(config, models={"signing_key": key, "trusted_keys": trust})
    models = with_own_key(settings.models, settings.sensor.state_folder)
    return closing(
        Publisher(open_topics(config, brokers, state_dir), models, settings.detector.model, who(by))
    )


def _confirm(publisher: Publisher, order: Order) -> None:
    print(f"Ordered: {order.describe()}.")
    for doubt in publisher.doubts(order):
        warn(doubt)
