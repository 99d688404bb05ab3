"""A signed HTTP POST for each event."""

import hashlib
import hmac
import time
import urllib.request
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from redshank.forward.sender import ContentRefusedError, RefusedError, tls_context
from redshank.forward.settings import Destination
from redshank.output.events import Event
from redshank_core.errors import InputError
from redshank_core.kafka.settings import is_loopback
from redshank_core.settings import read_secret

_SHORTEST_KEY = 16
# Web firewalls answer 403 or 406 to a body that looks like an attack.
_ABOUT_CONTENT = (400, 403, 406, 413, 422)
# A receiver's mistake must not silence us for good.
_LONGEST_RETRY_AFTER_SECONDS = 3600


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with a GET and no body, and take the answer for a delivery."""

    def redirect_request(self, *_: Any) -> None:
        return None


class WebhookSender:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._key = read_secret(destination.secret_file).encode() if destination.secret_file else b""
        if len(self._key) < _SHORTEST_KEY:
            raise InputError(
                f"{destination.secret_file}: a signing key has at least {_SHORTEST_KEY} characters"
            )
        self._opener = urllib.request.build_opener(
            _NoRedirects,
            urllib.request.HTTPSHandler(context=tls_context(destination)),
            urllib.request.ProxyHandler({} if is_loopback(destination.host_and_port[0]) else None),
        )

    def send(self, event: Event, line: bytes) -> None:
        now = str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "redshank",
            "Redshank-Delivery": hashlib.sha256(line).hexdigest()[:32],
            "Redshank-Timestamp": now,
            "Redshank-Signature": hmac.new(self._key, f"{now}.".encode() + line, "sha256").hexdigest(),
        }
        request = urllib.request.Request(self._destination.url.get_secret_value(), line, headers)
        try:
            self._opener.open(request, timeout=self._destination.timeout_seconds).close()
        except HTTPError as answer:
            with answer:
                wait = retry_after_seconds(answer.headers.get("Retry-After", ""), time.time())
            refusal = ContentRefusedError if answer.code in _ABOUT_CONTENT else RefusedError
            raise refusal(f"HTTP status {answer.code}", wait) from None
        except HTTPException as error:
            raise ConnectionError(f"no proper HTTP answer: {type(error).__name__}") from None


def retry_after_seconds(header: str, now: float) -> float:
    """It holds either seconds or a date."""
    try:
        date = parsedate_tz(header)
        seconds = mktime_tz(date) - now if date else int(header)
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER_SECONDS)
