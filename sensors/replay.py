"""Files to flows: several files are one segment, merged by time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from redshank_core.errors import InputError
from redshank_core.flows import FlowBatch
from sensors.capture.parser import is_capture
from sensors.capture_file import Problems, read_packets
from sensors.decode.decoder import UNKNOWN_LINK, Decoder
from sensors.inputs import STANDARD_INPUT, Input
from sensors.merge import Timeline, merge_by_time
from sensors.meter.stage import FlowMeter
from sensors.settings import SensorSettings
from sensors.tally import Tally


class Replay:
    """Every file is checked when this is made, before any is read."""

    def __init__(
        self, paths: Sequence[str], settings: SensorSettings, vlan_segments: Mapping[int, str] | None = None
    ) -> None:
        if paths.count(STANDARD_INPUT) > 1:
            raise InputError("standard input can be read only once")
        self.tally = Tally()
        self.problems = Problems()
        self._settings = settings
        self._vlan_segments = vlan_segments
        self._inputs = [Input(path) for path in dict.fromkeys(paths)]
        for source in self._inputs:
            if not is_capture(source.start):
                raise InputError(f"{source.name}: not a pcap or pcapng capture")

    @property
    def total_bytes(self) -> int | None:
        sizes = [source.size for source in self._inputs if source.size is not None]
        return sum(sizes) if len(sizes) == len(self._inputs) else None

    @property
    def bytes_read(self) -> int:
        return sum(source.bytes_read for source in self._inputs)

    def batches(self) -> Iterator[FlowBatch]:
        """The last batch has the watermark END_OF_INPUT. Damage part-way is left in `problems`."""
        meter = FlowMeter(self._settings.max_flows, self.tally, self._vlan_segments)
        for packets in merge_by_time([self._timeline(source) for source in self._inputs]):
            yield from meter.add(packets)
        self._refuse_empty_success()
        yield from meter.finish()

    def _timeline(self, source: Input) -> Timeline:
        begins = 0
        if source.reopens and len(self._inputs) > 1:
            with closing(read_packets(source, Decoder(Tally()), Problems())) as batches:
                first = next(filter(len, batches), None)
            begins = 0 if first is None else int(first["time"][0])
            source.bytes_read = 0
        decoder = Decoder(self.tally, self._settings.open_tunnels)
        return Timeline(begins, read_packets(source, decoder, self.problems))

    def _refuse_empty_success(self) -> None:
        if self.tally.packets == 0:
            raise InputError("; ".join(self.problems.errors + self.problems.warnings))
        unknown = {reason: count for reason, count in self.tally.skipped.items() if UNKNOWN_LINK in reason}
        if sum(unknown.values()) == self.tally.packets:
            raise InputError(f"{', '.join(source.name for source in self._inputs)}: {', '.join(unknown)}")
