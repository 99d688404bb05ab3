"""Gathers each incident's first packets, and writes them as ID.pcapng."""

import heapq
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from redshank.incident_list import IncidentList
from redshank.packets.selection import Packets, Selection
from redshank_core.errors import InputError
from redshank_core.incident import Incident
from redshank_core.phrases import count
from sensors.capture.parser import Frames
from sensors.capture.writer import Frame, pcapng_blocks
from sensors.decode.decoder import Decoder
from sensors.files.capture_file import read_frames
from sensors.files.inputs import Problems
from sensors.replay import Replay
from sensors.settings import SensorSettings
from sensors.tally import Tally

MAX_PACKETS, MAX_BYTES = 10_000, 10 << 20
# The incidents share these evenly. Of more than so many, the gravest get a file.
TOTAL_PACKETS, TOTAL_BYTES, MAX_FILES = 500_000, 256 << 20, 2000
# At most, for a packet's block and an interface's, and for the section with its comment.
_PACKET_OVERHEAD, _FILE_OVERHEAD = 68, 4096


class _Excerpt:
    """The earliest frames that fit its share, in whichever order the files come."""

    def __init__(self, incident: Incident, packets: int, size: int) -> None:
        self.id, self.summary, self.selection = incident.id, incident.summary, Selection(incident)
        self._most_packets, self._room = packets, size - _FILE_OVERHEAD
        self.frames: list[Frame] = []
        self.is_cut = False

    def add(self, data: np.ndarray, rows: np.ndarray) -> None:
        self.frames += (
            Frame(time, link_type, wire, data[offset : offset + captured].tobytes())
            for time, offset, captured, wire, link_type in rows.tolist()
        )
        self.frames.sort(key=lambda frame: frame.time_ns)
        sizes = np.cumsum([len(frame.content) + _PACKET_OVERHEAD for frame in self.frames])
        if (kept := min(int(sizes.searchsorted(self._room, "right")), self._most_packets)) < len(self.frames):
            self.selection.last_ns, self.is_cut = self.frames[kept].time_ns - 1, True
            del self.frames[kept:]


class PacketExport:
    """Making it checks the inputs and makes the folder, so that a mistake does not cost a whole scan."""

    def __init__(self, folder: Path, paths: Sequence[str], replay: Replay, settings: SensorSettings) -> None:
        self._folder, self._replay, self._settings = folder, replay, settings
        if not replay.captures:
            raise InputError("--packets needs a capture; flow logs hold no packets")
        if pipes := [each.name for each in replay.captures if each.size is None]:
            raise InputError(
                f"--packets reads captures twice, and {pipes[0]} can be read only once; save it first"
            )
        if any(folder.resolve().is_relative_to(Path(path).resolve()) for path in paths):
            raise InputError(f"{folder} is an input, or inside one; write the packets to another folder")
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            reason = "it is no folder" if folder.is_file() else error.strerror
            raise InputError(f"{folder}: cannot be written: {reason}") from error

    def write(self, incidents: IncidentList) -> str:
        """Returns a sentence that says what was written."""
        chosen = heapq.nlargest(MAX_FILES, incidents, key=lambda each: each.severity.rank)
        files = max(len(chosen), 1)
        share = min(MAX_PACKETS, TOTAL_PACKETS // files), min(MAX_BYTES, TOTAL_BYTES // files)
        excerpts = [_Excerpt(each, *share) for each in chosen]
        self._gather(excerpts)
        filled = [each for each in excerpts if each.frames]
        for excerpt in filled:
            self._write(excerpt)
        remarks = {
            "cut to their first packets": sum(each.is_cut for each in filled),
            "had no packets in the captures": len(excerpts) - len(filled),
            f"left out past the limit of {MAX_FILES:,} files": len(incidents) - len(excerpts),
        }
        wrote = f"Wrote the packets of {count(len(filled), 'incident')} to {self._folder}"
        return "; ".join([wrote, *(f"{number:,} {what}" for what, number in remarks.items() if number)]) + "."

    def _gather(self, excerpts: list[_Excerpt]) -> None:
        firsts, lasts = (
            np.array([getattr(each.selection, name) for each in excerpts]) for name in ("first_ns", "last_ns")
        )
        for frames, decoder in self._batches() if excerpts else ():
            times = frames.rows["time"]
            if not len(due := np.flatnonzero((firsts <= times.max()) & (lasts >= times.min()))):
                continue
            # A packet row has its frame's time, so with numbers for times it leads back to its frame.
            numbered = frames.rows.copy()
            numbered["time"] = np.arange(len(numbered))
            rows = decoder.decode(Frames(frames.data, numbered))
            packets = Packets(rows, times[rows["time"]])
            for number in due.tolist():
                excerpt = excerpts[number]
                if len(own := rows["time"][excerpt.selection.fits(packets)]):
                    excerpt.add(frames.data, frames.rows[own])
                    lasts[number] = excerpt.selection.last_ns

    def _batches(self) -> Iterator[tuple[Frames, Decoder]]:
        """Damage was told in the first reading."""
        for source in self._replay.captures:
            decoder = Decoder(Tally(), self._settings.open_tunnels, self._settings.home_net)
            yield from ((frames, decoder) for frames in read_frames(source, Problems()))

    def _write(self, excerpt: _Excerpt) -> None:
        """A new file of mode 600 takes the name, so a file or a link that was there lends it nothing."""
        path = self._folder / f"{excerpt.id}.pcapng"
        cut = f" These are its first {count(len(excerpt.frames), 'packet')}." * excerpt.is_cut
        try:
            with tempfile.TemporaryDirectory(prefix=".", dir=self._folder) as private:
                partial = Path(private, path.name)
                with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
                    stream.writelines(pcapng_blocks(excerpt.frames, excerpt.summary[:800] + cut))
                partial.replace(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from error
