"""One owner's checkpoints of one partition."""

from collections.abc import Callable, Mapping

from redshank_core.kafka import chunks
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.worker.entries import Blob, Checkpoint, Claim, PendingBlobs
from redshank_core.kafka.worker.ledger import LEDGER, Ledger
from redshank_core.state import State, decode_state, encode_state

MAX_SNAPSHOT_BYTES = 2**29
# No segment can have this name.
_OWN = "-"


class FencedError(Exception):
    """Another worker has claimed the partition since this one did."""


class CheckpointStore:
    def __init__(self, ledger: Ledger, producer: Producer, reader: Reader, number: int) -> None:
        self._ledger = ledger
        self._producer = producer
        self._reader = reader
        partitions = ledger.guard.partitions
        self._snapshot_partition = 1 + number % (partitions - 1) if partitions > 1 else LEDGER
        self._generation = 0
        self.last = Checkpoint(partition=number, epoch=-1, offset=0)

    def claim(self, worker: str, source_id: str, first: Callable[[], Checkpoint]) -> Checkpoint:
        """Take the partition over, and clear away what its former owners left. `first` is for a new one."""
        ledger, number = self._ledger, self.last.partition
        epoch = ledger.write(Claim(partition=number, worker=worker))
        found = ledger.checkpoints.get(number) or first()
        ids = {"source_id": found.source_id or source_id, "state_id": ledger.guard.id}
        self.last = found.model_copy(update={"epoch": epoch, **ids})
        ledger.write(self.last)
        self.check_owner()
        in_use = {blob.name for checkpoint in ledger.checkpoints.values() for blob in checkpoint.blobs}
        for entry in list(ledger.of_epochs.values()):
            if entry.partition == number and entry.epoch < epoch:
                if isinstance(entry, PendingBlobs):
                    self._delete({name: count for name, count in entry.blobs.items() if name not in in_use})
                ledger.erase(entry)
        return self.last

    @property
    def is_owner(self) -> bool:
        return self._ledger.epochs[self.last.partition] == self.last.epoch

    def check_owner(self) -> None:
        if not self.is_owner:
            raise FencedError

    def load(self, blob: Blob) -> State:
        """Raises UnreadableError or InputError."""
        prefix = f"{blob.name}/".encode()
        records = self._reader.read(blob.partition, blob.start, blob.end)
        parts = [record.value or b"" for record in records if (record.key or b"").startswith(prefix)]
        return decode_state(chunks.join(blob, parts, MAX_SNAPSHOT_BYTES))

    def pack(self, segment: str | None, state: State) -> tuple[Blob, list[bytes]]:
        described, parts = chunks.split(encode_state(state))
        # An epoch is an offset in the one ledger, so no other role or partition has the same.
        name = f"snapshot/{self._snapshot_partition}/{self.last.epoch}.{self._generation}/{segment or _OWN}"
        return Blob(name=name, partition=self._snapshot_partition, **described.model_dump()), parts

    def save(self, draft: Checkpoint, new: Mapping[str, list[bytes]], replaced: list[Blob]) -> Checkpoint:
        """The order of a commit. `new` has the chunks of the draft's blobs that are not yet written.

        1. All output so far is acknowledged. A crash after this repeats that output, unchanged.
        2. The chunks. A crash leaves some that nothing refers to, and the next owner deletes those.
        3. The checkpoint itself, read back to be sure that no newer claim came before it.
        4. The chunks that it replaces are deleted.

        The group's offset is committed later still. It only shows lag: an owner starts from the checkpoint.
        """
        self._generation += 1
        dropped = {blob.name: blob.chunks for blob in replaced}
        added = {name: len(parts) for name, parts in new.items()}
        self._ledger.write(PendingBlobs(partition=draft.partition, epoch=draft.epoch, blobs=added | dropped))
        self.check_owner()
        receipts = {
            name: [
                self._producer.send(Outgoing(Topic.STATE, f"{name}/{number}", part, self._snapshot_partition))
                for number, part in enumerate(parts)
            ]
            for name, parts in new.items()
        }
        self._producer.flush()

        def placed(blob: Blob) -> Blob:
            if blob.name not in receipts:
                return blob
            first, last = receipts[blob.name][0], receipts[blob.name][-1]
            return blob.model_copy(update={"start": first.offset, "end": last.offset + 1})

        segments = {
            name: saved.model_copy(update={"blob": placed(saved.blob)})
            for name, saved in draft.segments.items()
        }
        checkpoint = draft.model_copy(update={"own": draft.own and placed(draft.own), "segments": segments})
        self._ledger.write(checkpoint)
        self.check_owner()
        self.last = checkpoint
        self._delete(dropped)
        return checkpoint

    def _delete(self, blobs: Mapping[str, int]) -> None:
        for name, count in blobs.items():
            partition = int(name.split("/")[1])
            for number in range(count):
                self._producer.send(Outgoing(Topic.STATE, f"{name}/{number}", None, partition))
