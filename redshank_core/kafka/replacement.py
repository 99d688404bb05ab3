"""Telling a topic from an earlier one of the same name. An offset means nothing without the topic's id."""

from collections.abc import Mapping

from prometheus_client import Counter

from redshank_core.kafka.losses import noted_losses
from redshank_core.service.logs import log

# Deleting a topic, making it again and filling it takes longer, so an id this fresh vouches for a message.
TRUSTED_SECONDS = 0.1
_REPLACED = Counter("redshank_topics_replaced", "Places that proved to be in a former topic.", ["topic"])


def is_replaced(
    saved_id: str | None, offsets: Mapping[int, int], topic_id: str, ends: Mapping[int, int]
) -> bool:
    """A place that was saved without an id is believed, unless it lies past the topic's end."""
    past_the_end = any(offset > ends.get(number, 0) for number, offset in offsets.items())
    return saved_id not in (None, topic_id) or past_the_end


def report_replaced(topic: str, **fields: object) -> None:
    _REPLACED.labels(topic).inc()
    noted_losses["topic_replaced"] += 1
    log.error("the topic was made anew; reading it from its beginning", topic=topic, **fields)
