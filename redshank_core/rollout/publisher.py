"""Writing to the models topic: the `models` commands and the retrainer both go through here."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from redshank_core.errors import InputError, first_problem
from redshank_core.feedback.topic import read_feedback
from redshank_core.kafka.overview import read_statuses
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.status import SegmentStatus
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Transport
from redshank_core.model.bundle import SHIPPED_NAMES, Bundle, load_bundle
from redshank_core.rollout.catalogue import Catalogue
from redshank_core.rollout.messages import CHUNK_PREFIX, Order, Release, pack
from redshank_core.rollout.reports import LOCAL_MODEL, UPDATES, Stage
from redshank_core.rollout.retained import missed_attacks
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import fingerprint, read_signing_key, read_trusted_keys, sign
from redshank_core.rollout.summary import awaited, failures, newest_serial, running_detectors

_HISTORY_KEPT = 100


class Publisher:
    """`local_model` is the detectors' own, as far as this machine's settings tell."""

    def __init__(self, cluster: Transport, settings: ModelSettings, local_model: str, by: str) -> None:
        self._cluster, self._limits, self._local_model, self._by = cluster, settings.limits, local_model, by
        self._key, self.key_file = read_signing_key(settings), settings.signing_key
        public = self._key.public_key().public_bytes_raw()
        self.signer = fingerprint(public)
        self.catalogue = Catalogue(cluster, read_trusted_keys(settings) | {public})

    def publish(self, files: Mapping[str, bytes], version: str, note: str = "") -> Release:
        """The release follows its acknowledged chunks, so an interruption publishes nothing."""
        release, parts = pack(files, version, by=self._by, note=note)
        self._cluster.send(
            Outgoing(Topic.MODELS, f"{CHUNK_PREFIX}{name}", part, partition=0)
            for name, part in zip(release.chunk_hashes, parts, strict=True)
        )
        self._send(release)
        return release

    def promote(self, name: str, stage: Stage, segments: Sequence[str] = (), **fields: Any) -> Order:
        version, last = self._find(name), self.catalogue.order
        candidate = self.catalogue.load(version)
        history = self._history_after(last, version, stage) if last else ()
        if stage is not Stage.SHADOW:
            feedback = read_feedback(self._cluster)
            for current in self.current_models():
                if reason := missed_attacks(candidate, current, feedback):
                    raise InputError(f"not promoted: {reason}")
        self.check_newest(last)
        return self.order(history=history, candidate=version, stage=stage, segments=segments, **fields)

    def roll_back(self, note: str = "") -> Order:
        """End the candidate's trial, or with no candidate go back one promotion."""
        self.check_newest(last := self.catalogue.order)
        if not last or not (last.candidate or last.history):
            raise InputError("nothing to roll back: the detectors run their local model")
        return self.order(history=last.history if last.candidate else last.history[:-1], note=note)

    def check_newest(self, last: Order | None) -> None:
        """An order is the whole state, so one that is built on any but the newest undoes what came after."""
        obeyed = newest_serial(self.signer, read_statuses(self._cluster))
        self.catalogue.read_to_end()
        if (newest := self.catalogue.order) and newest != last:
            raise InputError(f"{newest.by} has just given another order: {newest.describe()}")
        if obeyed > (last.serial if last else 0):
            raise InputError(
                f"the detectors obey order {obeyed}, which no key trusted here has signed; "
                "give models.trusted_keys the keys that they have"
            )

    def first_ancestor(self, bundle: Bundle) -> Bundle:
        """The earliest of its line that can be had here, or else itself."""
        local = {each.version: each for each in map(load_bundle, {self._local_model, *SHIPPED_NAMES})}
        for version in reversed(bundle.manifest.lineage):
            with suppress(InputError):
                return local.get(version) or self.catalogue.load(version)
        return bundle

    def current_models(self) -> list[Bundle]:
        """What the next candidate would replace. Before any promotion, detectors may differ in that."""
        if promoted := self._promoted():
            return [self.catalogue.load(promoted[-1])]
        local = load_bundle(self._local_model)
        detectors = running_detectors(read_statuses(self._cluster))
        versions = {each.notes.get(LOCAL_MODEL, "") for each in detectors}
        known = [self.catalogue.load(each) for each in sorted(versions) if each in self.catalogue.releases]
        known += [local, *(load_bundle(name) for name in SHIPPED_NAMES if any(name in v for v in versions))]
        return list({each.version: each for each in known if each.version in versions}.values()) or [local]

    def order(self, **fields: Any) -> Order:
        """Signs whatever it is given. Detectors repeat the checks that they can."""
        last = self.catalogue.order
        # From the clock, so that orders still count as new after the topic has been made anew.
        serial = max(time.time_ns() // 10**6, last.serial + 1 if last else 1)
        scope = self._cluster.topic_prefix
        try:
            order = Order(serial=serial, scope=scope, by=self._by, limits=self._limits, **fields)
        except ValidationError as error:
            raise InputError(first_problem(error)) from error
        self._send(order)
        return order

    def doubts(self, order: Order) -> Iterator[str]:
        """Why the order may do less than its author thinks."""
        statuses = read_statuses(self._cluster)
        for detector in running_detectors(statuses):
            if self.signer not in detector.notes.get(UPDATES, ""):
                yield f"detector {detector.name} does not trust key {self.signer}, and will ignore this"
        known = {each.name for each in statuses if isinstance(each, SegmentStatus)}
        yield from (
            f"no detector has seen a segment named {name}" for name in order.segments if name not in known
        )

    def close(self) -> None:
        self.catalogue.close()

    def _find(self, name: str) -> str:
        try:
            return self.catalogue.find(name).version
        except InputError as error:
            if "trusted_keys" not in str(error):
                raise
            raise InputError(
                f"{error}, nor the signing key given here ({self.signer}); check --key"
            ) from error

    def _history_after(self, last: Order, version: str, stage: Stage) -> tuple[str, ...]:
        """Nothing watches the current version, so a candidate becomes that only once it has passed."""
        if last.stage is not Stage.ALL and last.candidate != version:
            return last.history
        statuses = read_statuses(self._cluster)
        if failed := failures(last, statuses):
            raise InputError(f"{failed[0]}; run `redshank models rollback` first")
        if last.candidate == version:
            if last.stage is Stage.ALL and (stage is not Stage.ALL or last.limits == self._limits):
                raise InputError(f"{version} runs on all segments already")
            return last.history
        if waiting := awaited(last, statuses):
            raise InputError(
                f"{last.candidate} has not yet passed on {', '.join(waiting[:10])}; wait, promote it again "
                "with a shorter watch in models.limits, or run `redshank models rollback`"
            )
        return self._promoted()

    def _promoted(self) -> tuple[str, ...]:
        last = self.catalogue.order
        if last and last.candidate and last.stage is Stage.ALL:
            return (*last.history, last.candidate)[-_HISTORY_KEPT:]
        return last.history if last else ()

    def _send(self, message: Release | Order) -> None:
        key = f"{message.key}/{self.signer}"
        self._cluster.send([Outgoing(Topic.MODELS, key, sign(self._key, message), partition=0)])
        self.catalogue.read_to_end()
