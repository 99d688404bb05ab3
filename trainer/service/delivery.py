"""Signing a candidate and putting it in shadow."""

from collections.abc import Callable, Iterator
from pathlib import Path

from redshank_core.errors import InputError
from redshank_core.kafka.overview import read_statuses
from redshank_core.kafka.status import Status
from redshank_core.model.bundle import Bundle
from redshank_core.rollout.publisher import Publisher
from redshank_core.rollout.reports import UPDATES, Stage
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key
from redshank_core.rollout.summary import newest_serial, running_detectors
from trainer.service.promotion import is_busy

_KEY_FILE = "models.key"
_NOTE_LENGTH = 2000


def with_own_key(settings: ModelSettings, state_folder: Path, *, make: bool = False) -> ModelSettings:
    """Where no signing key is set, this machine's own, which `make` creates if there is none."""
    path = state_folder / _KEY_FILE
    if make and not settings.signing_key and not path.exists():
        state_folder.mkdir(0o700, parents=True, exist_ok=True)
        generate_key(path)
    return settings.model_copy(
        update={"signing_key": settings.signing_key or (path if path.exists() else None)}
    )


def trust_advice(publisher: Publisher) -> Iterator[str]:
    """Nothing if there are detectors, and all of them trust the signing key."""
    detectors = running_detectors(read_statuses(publisher.catalogue.cluster))
    if not detectors or not all(publisher.signer in each.notes.get(UPDATES, "") for each in detectors):
        yield (
            f"Detectors run it only if they trust its key: start each with --trust {publisher.key_file}.pub, "
            "or add that file to models.trusted_keys."
        )


def running_model(publisher: Publisher) -> Bundle:
    """An order is the whole state. One that overlooked another signer's would undo it, once it is trusted."""
    publisher.check_newest(order := publisher.catalogue.order)
    obeyed = newest_serial("", read_statuses(publisher.catalogue.cluster))
    if obeyed > (order.serial if order else 0):
        raise InputError(
            f"the detectors obey order {obeyed}, which no key trusted here has signed; "
            "pass that signer's public key with --trust"
        )
    return publisher.current_models()[0]


def deliver(
    publisher: Publisher,
    candidate: Bundle,
    sentences: list[str],
    before_shadow: Callable[[list[Status]], None] = lambda _: None,
) -> str:
    """Says how far it got."""
    publisher.catalogue.read_to_end()
    if (parent := candidate.manifest.lineage[0]) not in {each.version for each in publisher.current_models()}:
        raise InputError(f"{parent} was replaced while its successor was being trained")
    # Not the habits, which are indented: they name devices, and every worker reads the models topic.
    note = " ".join(each for each in sentences if not each.startswith(" ") and each.endswith("."))
    publisher.publish(candidate.files, candidate.version, note=note[:_NOTE_LENGTH])
    before_shadow(statuses := read_statuses(publisher.catalogue.cluster))
    if is_busy(publisher.catalogue.order, statuses):
        return "It is signed and published, but not put in shadow, as another trial is running."
    try:
        publisher.promote(candidate.version, Stage.SHADOW, automatic=True)
    except InputError as error:
        return f"It is signed and published, but not put in shadow: {error}."
    return f"It is signed and in shadow. `redshank models promote {candidate.version}` lets it decide."
