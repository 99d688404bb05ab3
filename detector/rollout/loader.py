"""The newest order that this process can carry out, and its bundles."""

import functools
import time
from concurrent.futures import Future, ThreadPoolExecutor

from prometheus_client import Counter

from redshank_core.errors import InputError
from redshank_core.kafka.transport import Transport
from redshank_core.model.bundle import Bundle
from redshank_core.rollout.catalogue import Catalogue
from redshank_core.rollout.messages import Order
from redshank_core.rollout.reports import LOCAL_MODEL, MODEL_REFUSED, NEWEST_ORDER, UPDATES, Stage
from redshank_core.rollout.retained import missed_attacks
from redshank_core.rollout.signing import fingerprint
from redshank_core.service.logs import log

_CACHED_BUNDLES = 4
# The cause of a refusal may pass, as when memory was short.
_RETRY_SECONDS = 300
_REFUSALS = Counter("redshank_model_refusals", "Versions and orders that were refused.")


class ModelLoader:
    """Making it loads what has been ordered so far. Later orders load in the background."""

    def __init__(self, cluster: Transport, trusted: set[bytes], local: Bundle, notes: dict[str, str]) -> None:
        self._local, self._notes = local, notes
        self.order: Order | None = None
        self._catalogue = Catalogue(cluster, trusted) if trusted else None
        self._load = functools.lru_cache(_CACHED_BUNDLES)(self._fetch)
        self._background = ThreadPoolExecutor(1, "models")
        self._loading: Future[tuple[Order | None, str]] | None = None
        self._serial, self._refusal, self._retry_at = 0, "", float("inf")
        notes[LOCAL_MODEL] = local.version
        if trusted:
            notes[UPDATES] = f"trusts {', '.join(sorted(map(fingerprint, trusted)))}"
        else:
            notes[UPDATES] = "off: models.trusted_keys is empty"
            log.info("no trusted key is configured; staying on the local model", model_version=local.version)
        self.poll(wait=True)

    def poll(self, *, wait: bool = False) -> None:
        if not self._catalogue:
            return
        self._catalogue.read_arrived()
        while self._catalogue.refusals:
            self._report(self._catalogue.refusals.popleft())
        newest, retry = self._catalogue.order, time.monotonic() >= self._retry_at
        if not newest:
            # The topic was made anew. The order in force stays, but no signer can be asked to build on it.
            self._notes.pop(NEWEST_ORDER, None)
        if not self._loading and newest and (newest.serial > self._serial or retry):
            self._serial, self._notes[NEWEST_ORDER] = newest.serial, str(newest.serial)
            earlier = [] if self.order else self._catalogue.orders[:-1]
            self._loading = self._background.submit(self._prepare_newest, newest, earlier)
        if self._loading and (wait or self._loading.done()):
            (order, refusal), self._loading = self._loading.result(), None
            self.order = order or self.order
            self._note_refusal(refusal and f"order {self._serial}: {refusal}")

    def bundle(self, version: str | None) -> Bundle:
        """The local one for None, and for a version of a saved order that can no longer be had."""
        if version is None:
            return self._local
        if self._catalogue and version not in self._catalogue.releases:
            self._catalogue.read_to_end()
        try:
            return self._load(version)
        except InputError as error:
            self._notes[MODEL_REFUSED] = self._report(f"{error}; running {self._local.version} instead")
            return self._local

    def _fetch(self, version: str) -> Bundle:
        if not self._catalogue:
            raise InputError(f"model {version}: models.trusted_keys is empty")
        return self._catalogue.load(version)

    def _prepare_newest(self, newest: Order, earlier: list[Order]) -> tuple[Order | None, str]:
        """If none of it can be carried out, a worker that starts late ends where its peers have stayed."""
        order, refusal = self._prepare(newest)
        while not order and earlier:
            order, _ = self._prepare(earlier.pop())
        return order, refusal

    def _prepare(self, order: Order) -> tuple[Order | None, str]:
        """As much of the order as passes the checks, and why the rest does not."""
        try:
            current = self._load(order.current) if order.current else self._local
        except InputError as error:
            return None, str(error)
        try:
            candidate = self._load(order.candidate) if order.candidate else None
            refusal = missed_attacks(candidate, current) if candidate and order.stage != Stage.SHADOW else ""
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            refusal = str(error)
        return (order.model_copy(update={"candidate": None}) if refusal else order), refusal

    def _note_refusal(self, refusal: str) -> None:
        if refusal:
            self._notes[MODEL_REFUSED] = refusal if refusal == self._refusal else self._report(refusal)
        else:
            self._notes.pop(MODEL_REFUSED, None)
        self._refusal = refusal
        self._retry_at = time.monotonic() + _RETRY_SECONDS if refusal else float("inf")

    def _report(self, reason: str) -> str:
        _REFUSALS.inc()
        log.error("model refused", reason=reason)
        return reason
