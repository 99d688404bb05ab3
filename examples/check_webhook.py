"""What a webhook's receiver does before it believes a request. It needs nothing of Redshank's."""

import hmac
import time
from collections.abc import Mapping


def is_genuine(key: bytes, headers: Mapping[str, str], body: bytes) -> bool:
    sent = headers.get("Redshank-Timestamp", "")
    expected = hmac.new(key, sent.encode() + b"." + body, "sha256").hexdigest()
    signed = hmac.compare_digest(expected.encode(), headers.get("Redshank-Signature", "").encode())
    # Each attempt is signed anew, so an old signature is a replay.
    return signed and abs(time.time() - int(sent)) < 300
