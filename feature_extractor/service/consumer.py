"""Faust's aiokafka consumer, changed where its defaults do not fit. This leans on Faust's internals."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from aiokafka import TopicPartition
from aiokafka.errors import IllegalStateError, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

# Faust fixes this at 1,500 ms, and a partition's next fetch waits for the one that is under way.
_FETCH_WAIT_MS = 100
_FETCH_BYTES = 4 * 2**20


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms, consumer._fetch_max_bytes = _FETCH_WAIT_MS, _FETCH_BYTES
        return consumer

    async def _fetch_records(self, consumer: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return await super()._fetch_records(consumer, *arguments, **options)
        except UnicodeDecodeError:
            # aiokafka cannot get past a header's name that is not UTF-8. The worker's own reader can.
            for place in consumer.assignment():
                if (end := consumer.highwater(place)) is not None:
                    consumer.seek(place, end)
                    cast(Consumer, self.consumer).skipped.append((place.partition, end))
            return {}

    async def seek_to(self, offsets: Mapping[TP, int]) -> None:
        for place, offset in offsets.items():
            with suppress(IllegalStateError):  # revoked again already
                self._ensure_consumer().seek(TopicPartition(*place), offset)

    async def try_commit(self, offsets: Mapping[TP, int]) -> None:
        """Faust's own commit stops the app when it fails. This one only shows lag, so it may."""
        with suppress(KafkaError):
            await self._ensure_consumer().commit(
                {TopicPartition(*place): at for place, at in offsets.items()}
            )


class Consumer(driver.Consumer):
    """Starts from `checkpointed`, not from what the group has committed."""

    _thread: _Thread
    checkpointed: Mapping[TP, int] = {}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Partitions, each with an offset before which messages may never be delivered.
        self.skipped: deque[tuple[int, int]] = deque()

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        await self._thread.call_thread(self._thread.seek_to, self.checkpointed)
        return self.checkpointed

    async def commit_checkpointed(self, offsets: Mapping[TP, int]) -> None:
        await self._thread.call_thread(self._thread.try_commit, offsets)

    def on_buffer_full(self, tp: TP) -> None:
        """Faust would set the partition aside for up to a second. The full queue is brake enough."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """The worker's own health check does this."""


class Transport(driver.Transport):
    Consumer = Consumer
