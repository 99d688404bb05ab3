"""What the kinds of destination share."""

import ssl
from typing import Protocol

from redshank.forward.settings import Destination
from redshank.output.events import Event
from redshank_core.tls import client_context


class RefusedError(OSError):
    """The destination answered, and did not take the event."""

    def __init__(self, reason: str, retry_after_seconds: float = 0) -> None:
        super().__init__(reason)
        self.retry_after_seconds = retry_after_seconds


class ContentRefusedError(RefusedError):
    """The answer suggests that another event would have been taken."""


class Sender(Protocol):
    """Making one checks its files, and connects to nothing."""

    def send(self, event: Event, line: bytes) -> None:
        """Returns when the destination has the line. Otherwise it raises OSError."""


def tls_context(destination: Destination) -> ssl.SSLContext:
    return client_context("", destination.ca_file, destination.certificate_file, destination.key_file)
