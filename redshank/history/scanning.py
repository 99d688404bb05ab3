"""What `scan --history` does beside detection."""

from collections.abc import Iterator

from redshank.history.writer import HistoryWriter
from redshank.scanning import Scan
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.model.verdicts import Verdicts
from redshank_core.phrases import count


def stored_batches(
    run: Scan, history: HistoryWriter, home: Networks
) -> Iterator[tuple[FeatureBatch, Verdicts]]:
    """Flows that could not be stored are left in the replay's problems, to be told after the incidents."""
    with history:
        for batch, verdicts in run.batches():
            history.add(run.segment, home, batch)
            yield batch, verdicts
    if history.counts.dropped:
        reason = history.problem or "the disk was full for a while"
        run.replay.problems.errors.append(
            f"{count(history.counts.dropped, 'flow')} could not be stored, as {reason}. "
            "Scan again when that is mended: only what is missing will be added"
        )
    elif history.problem:
        run.replay.problems.warnings.append(history.problem)


def summary(history: HistoryWriter) -> str:
    counts = history.counts
    parts = [f"Stored {count(counts.stored, 'flow')} in {history.folder.root}"]
    if counts.repeated:
        parts.append(f"it had {counts.repeated:,} already")
    if counts.expired_files:
        parts.append(f"deleted {count(counts.expired_files, 'file')} past its age or size")
    return "; ".join(parts) + "."
