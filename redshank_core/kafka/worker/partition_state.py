"""A partition's state: restoring it, saving it, and passing segments to and from other partitions."""

from collections.abc import Callable, Iterable
from typing import Any

from redshank_core.errors import InputError
from redshank_core.kafka.batches import MOVED_FROM
from redshank_core.kafka.losses import noted_losses
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.worker.checkpoint_store import CheckpointStore, FencedError
from redshank_core.kafka.worker.context import Context
from redshank_core.kafka.worker.entries import Blob, Checkpoint, FirstPlacement, HandoverRequest, SavedSegment
from redshank_core.kafka.worker.ledger import Placement
from redshank_core.kafka.worker.stage import Stage
from redshank_core.service.logs import log
from redshank_core.state import State

# A full partition gives up a segment that has been silent this long, to make room for a new one.
RETIRE_AFTER_SECONDS = 86_400


class PartitionState:
    """Making it claims the partition and restores the stage.

    Any method may raise FencedError or TopicGoneError.
    """

    def __init__(self, context: Context, number: int, stage: Stage) -> None:
        self._context = context
        self._number = number
        self._stage = stage
        checkpoint = self._claim(self._first_checkpoint)
        # The segments held, and how often each has moved.
        self.moves: dict[str, int] = {}
        self.unsaved: set[str] = set()
        self._blobs: dict[str, Blob] = {}
        self._given = {name: saved for name, saved in checkpoint.segments.items() if saved.to is not None}
        held = {name: saved for name, saved in checkpoint.segments.items() if self._still_holds(name, saved)}
        self._heard = {name: saved.heard for name, saved in held.items()}
        self._request: HandoverRequest | None = None
        if checkpoint.own:
            self._load(checkpoint.own, stage.restore)
        for name, saved in held.items():
            self._adopt(name, Placement(number, saved.moves, saved.blob))

    @property
    def is_claimed(self) -> bool:
        """False once the state topic in which it was claimed has gone."""
        return self._ledger is self._context.ledger

    def claim_again(self, position: int) -> None:
        """In a state topic that was made anew. The next save writes all that is in memory."""
        self._context.ledger.read_to_end()
        if self._number in self._context.ledger.epochs:
            raise FencedError
        last = self.store.last
        blank = {"offset": 0, "published": max(position, last.published), "own": None}
        self._claim(lambda: last.model_copy(update=blank | {"segments": {}, "changes": []}))
        self._blobs, self._given, self._request = {}, {}, None
        self.unsaved.update(self.moves)

    def start_source_anew(self) -> None:
        """The next save is the first in the input topic as it is now."""
        anew = {"source_id": self._context.source_guard.id, "published": 0}
        self.store.last = self.store.last.model_copy(update=anew)

    def acquire(self, segment: str, record: Record) -> bool:
        """Whether the segment's state is here. If not, it has been asked for: try again later."""
        if segment in self.moves:
            self._heard[segment] = record.time
            return True
        if len(self.moves) >= self._context.settings.max_segments:
            self._retire_one(record)
        placement = self._ledger.placement(segment) or self._register(segment, record)
        if placement.partition >= self._context.source_guard.partitions and self._is_abolished(
            placement.partition
        ):
            placement = Placement(self._number, placement.moves + 1, placement.blob)
        if placement.partition == self._number:
            self._adopt(segment, placement)
            self._heard[segment] = record.time
            if self._request:
                self._ledger.erase(self._request)
                self._request = None
            return True
        if not self._request or (self._request.segment, self._request.moves) != (segment, placement.moves):
            until = self._context.cluster.ends(self._context.source, [placement.partition])[
                placement.partition
            ]
            self._request = HandoverRequest(
                partition=self._number, segment=segment, moves=placement.moves, until=until, time=record.time
            )
            self._ledger.write(self._request)
        return False

    def handovers_due(self, position: int, waiting_at: Record | None) -> dict[str, int]:
        """The segments to give up now, and the partition that each goes to."""
        leaving = {}
        for request in list(self._ledger.handover_requests.values()):
            placement = self._ledger.placement(request.segment)
            if (
                placement is None
                or placement[:2] != (self._number, request.moves)
                or request.partition == self._number
            ):
                continue
            if position >= request.until or (waiting_at and waiting_at.time >= request.time):
                if request.segment not in self.moves:
                    self._adopt(request.segment, placement)
                leaving[request.segment] = request.partition
        return leaving

    def save(
        self, offset: int, changes: Iterable[State], leaving: dict[str, int], retired: Iterable[Blob] = ()
    ) -> None:
        own, parts = self.store.pack(None, self._stage.snapshot())
        new = {own.name: parts}
        replaced = [*retired, *filter(None, [self.store.last.own])]
        for name in self.unsaved:
            if name in self._blobs:
                replaced.append(self._blobs[name])
            self._blobs[name], parts = self.store.pack(name, self._stage.snapshot_segment(name))
            new[self._blobs[name].name] = parts
        segments = {name: saved for name, saved in self._given.items() if self._in_transit(name, saved)}
        for name, moves in self.moves.items():
            to = leaving.get(name)
            blob, heard = self._blobs[name], self._heard.get(name, 0)
            segments[name] = SavedSegment(moves=moves + (to is not None), blob=blob, heard=heard, to=to)
        draft: dict[str, Any] = {"offset": offset, "own": own, "segments": segments, "changes": list(changes)}
        checkpoint = self.store.save(self.store.last.model_copy(update=draft), new, replaced)
        self._remember(checkpoint)
        for name, to in leaving.items():
            self._drop(name)
            self._context.count("handovers")
            log.info("segment handed over", segment=name, partition=self._number, to_partition=to)

    def _claim(self, first: Callable[[], Checkpoint]) -> Checkpoint:
        context = self._context
        store = CheckpointStore(context.ledger, context.producer, context.snapshots, self._number)
        store.claim(context.service.name, context.source_guard.id, first)
        self._ledger, self.store = context.ledger, store
        return store.last

    def _first_checkpoint(self) -> Checkpoint:
        """The group's offset outlives the state topic, and tells how far former owners had got."""
        context, number = self._context, self._number
        published = context.cluster.committed(context.connection.group, context.source).get(number, 0)
        if published > context.cluster.ends(context.source, [number])[number]:
            published = 0
        if published:
            noted_losses["state_lost"] += 1
            log.error(
                "the saved state has been deleted; learning it again from the input, and repeating no output",
                partition=number,
                published_until=published,
            )
        return Checkpoint(partition=number, epoch=-1, offset=0, published=published)

    def _still_holds(self, name: str, saved: SavedSegment) -> bool:
        placement = self._ledger.placement(name)
        return saved.to is None and placement is not None and placement.moves == saved.moves

    def _is_abolished(self, partition: int) -> bool:
        """The input topic was made anew with fewer partitions, so nobody will hand its segments over."""
        return partition >= self._context.cluster.partitions(self._context.source)

    def _drop(self, name: str) -> None:
        del self.moves[name]
        self._heard.pop(name, None)
        self.unsaved.discard(name)
        self._stage.drop_segment(name)

    def _retire_one(self, record: Record) -> None:
        heard, name = min((self._heard.get(name, record.time), name) for name in self.moves)
        if record.time - heard < RETIRE_AFTER_SECONDS:
            raise UnreadableError(
                f"the partition already has {len(self.moves)} segments (worker.max_segments)"
            )
        self._drop(name)
        self.save(record.offset, [], {}, filter(None, [self._blobs.get(name)]))
        log.info("segment retired to make room", segment=name, partition=self._number)

    def _remember(self, checkpoint: Checkpoint) -> None:
        self.unsaved.clear()
        self._blobs = {name: saved.blob for name, saved in checkpoint.segments.items() if saved.to is None}
        self._given = {name: saved for name, saved in checkpoint.segments.items() if saved.to is not None}

    def _in_transit(self, name: str, saved: SavedSegment) -> bool:
        return not any(
            other.moves > saved.moves or (other.moves == saved.moves and other.to is None)
            for checkpoint in self._ledger.checkpoints.values()
            if (other := checkpoint.segments.get(name))
        )

    def _register(self, segment: str, record: Record) -> Placement:
        """A segment that has moved before anyone met it starts where its first messages are."""
        before = record.number(MOVED_FROM)
        if before is None or before >= self._context.cluster.partitions(self._context.source):
            before = self._number
        self._ledger.write(FirstPlacement(partition=before, segment=segment))
        placement = self._ledger.placement(segment)
        assert placement is not None
        return placement

    def _adopt(self, name: str, placement: Placement) -> None:
        if placement.blob:
            self._blobs[name] = placement.blob
        if not (
            placement.blob
            and self._load(placement.blob, lambda state: self._stage.restore_segment(name, state))
        ):
            self._stage.restore_segment(name, None)
            self.unsaved.add(name)
        self.moves[name] = placement.moves

    def _load(self, blob: Blob, restore: Callable[[State], None]) -> bool:
        self._context.service.health.beat()
        try:
            restore(self.store.load(blob))
        except (UnreadableError, InputError, KeyError, TypeError, ValueError) as error:
            # A newer owner may simply have replaced it.
            self._ledger.read_to_end()
            self.store.check_owner()
            self._ledger.unreadable(blob.name, str(error), error)
            return False
        return True
