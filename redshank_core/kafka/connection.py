"""Client settings, and how long to wait for Kafka."""

import copy
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

from confluent_kafka import KafkaError
from prometheus_client import Counter

from redshank_core.errors import InputError
from redshank_core.kafka.settings import KafkaSettings, split_address
from redshank_core.kafka.tls import tls_context
from redshank_core.kafka.topics import Topic
from redshank_core.service.logs import log
from redshank_core.service.running import Service
from redshank_core.service.stop import GaveUpError

_WARN_AFTER_SECONDS = 5
_DENIED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
)
_ERRORS = Counter("redshank_kafka_errors", "Errors that the Kafka client reported.", ["reason"])


class Connection:
    """For a `service` it waits until that is told to stop; for a command, until the settings' time-out."""

    def __init__(self, settings: KafkaSettings, service: Service | None = None) -> None:
        for address in settings.brokers:
            settings.refuse_plaintext_to(split_address(address)[0])
        if settings.tls:
            tls_context(settings)
        self.settings = settings
        self.role = service.role if service else "operator"
        # Once Kafka has let us in, a refusal is more likely a broker on its way down than a wrong setting.
        self.admitted = False
        self._service = service
        self._password = settings.read_password()
        self.last_error = ""
        self._refusal = ""
        self._found: set[Topic] = set()
        self._before_attempt: Callable[[], None] = lambda: None

    def interrupted_by(self, check: Callable[[], None]) -> Self:
        """A copy whose every wait calls `check`, and so ends when that raises."""
        interrupted = copy.copy(self)
        interrupted._before_attempt = check
        return interrupted

    @property
    def group(self) -> str:
        return f"{self.settings.topic_prefix}.{self.role}"

    def name(self, topic: Topic) -> str:
        return topic.named(self.settings)

    def config(self, particular: dict[str, Any] | None = None) -> dict[str, Any]:
        """For any confluent-kafka client. It holds the password: never log it."""
        settings = self.settings
        transport = "SSL" if settings.tls else "PLAINTEXT"
        config = {
            "bootstrap.servers": ",".join(settings.brokers),
            "client.id": f"redshank-{self.role}",
            "security.protocol": f"SASL_{transport}" if settings.username else transport,
            "ssl.ca.location": settings.ca_file and str(settings.ca_file),
            "ssl.certificate.location": settings.certificate_file and str(settings.certificate_file),
            "ssl.key.location": settings.key_file and str(settings.key_file),
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "reconnect.backoff.max.ms": 2000,
            "socket.keepalive.enable": True,
            "socket.nagle.disable": True,
            "log_level": 0,
            "error_cb": self.note_error,
        }
        if settings.username:
            config["sasl.mechanism"] = settings.sasl_mechanism
            config["sasl.username"], config["sasl.password"] = settings.username, self._password
        return {key: value for key, value in config.items() if value is not None} | (particular or {})

    def note_error(self, error: KafkaError) -> None:
        _ERRORS.labels(error.name().strip("_").lower()).inc()
        if error.code() in (KafkaError._ALL_BROKERS_DOWN, KafkaError._TIMED_OUT) and self.last_error:
            return
        self.last_error = error.str()
        if "certificate verify failed" in error.str() or "Authentication failed" in error.str():
            self._refusal = error.str()

    def raise_refusal(self) -> None:
        if self._refusal and not self.admitted:
            raise InputError(f"no secure connection to Kafka: {self._refusal}")

    def refuse_if_denied(self, error: KafkaError, doing: str) -> None:
        if error.code() in _DENIED:
            raise InputError(f"Kafka's ACLs do not let this user {doing}: {error.str()}")

    def note_found(self, topic: Topic) -> None:
        self._found.add(topic)

    def refuse_missing(self, topic: Topic) -> None:
        """A running service waits for a topic that it has had to be made again."""
        if not (self._service and topic in self._found):
            raise InputError(f"the topic {self.name(topic)} does not exist: run `redshank topics create`")
        log.warning(f"the topic {self.name(topic)} has been deleted: run `redshank topics create`")

    def attempts(self, waiting_for: str) -> Iterator[None]:
        """Loop over this until something succeeds. It raises when it is time to give up."""
        began = time.monotonic()
        while True:
            self._before_attempt()
            yield
            self.raise_refusal()
            waited, brokers = time.monotonic() - began, ",".join(self.settings.brokers)
            if not self._service:
                if waited > self.settings.timeout_seconds:
                    raise InputError(f"no answer from Kafka at {brokers}: {self.last_error or waiting_for}")
                continue
            self._service.health.beat()
            if self._service.stop.overdue or (self._service.stop.requested and not self.admitted):
                raise GaveUpError(waiting_for)
            if waited > _WARN_AFTER_SECONDS:
                log.warning("waiting for Kafka", brokers=brokers, what=waiting_for, error=self.last_error)
