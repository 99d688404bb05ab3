"""What `scan --history` does beside detection."""

from collections.abc import Iterator
from contextlib import contextmanager

from redshank.history.writer import HistoryWriter
from redshank.output.terminal import say
from redshank.scanning import Scan
from redshank.settings import Settings
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.model.verdicts import Verdicts
from redshank_core.phrases import count


@contextmanager
def stored_batches(run: Scan, settings: Settings) -> Iterator[Iterator[tuple[FeatureBatch, Verdicts]]]:
    """A failure to store is left in the replay's problems, to be told after the incidents."""
    home = Networks(settings.sensor.home_net)

    def batches() -> Iterator[tuple[FeatureBatch, Verdicts]]:
        for batch, verdicts in run.batches():
            history.add(run.segment, home, batch)
            yield batch, verdicts

    with HistoryWriter(settings.history) as history:
        yield batches()
    say(_summary(history))
    if history.counts.dropped:
        reason = history.problem or "the history could not be written for a while"
        run.replay.problems.errors.append(
            f"{reason}; {count(history.counts.dropped, 'flow')} not stored. "
            "Scan again when that is mended, and only what is missing will be added"
        )
    elif history.problem:
        run.replay.problems.warnings.append(history.problem)


def _summary(history: HistoryWriter) -> str:
    counts = history.counts
    parts = [f"Stored {count(counts.stored, 'flow')} in {history.folder.root}"]
    if counts.repeated:
        parts.append(f"it had {counts.repeated:,} already")
    if counts.expired_files:
        parts.append(f"deleted {count(counts.expired_files, 'file')} past its age or size")
    return "; ".join(parts) + "."
