"""Files to flows: several files are one segment, merged by time."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing

import numpy as np

from redshank_core.errors import InputError
from redshank_core.flows import END_OF_INPUT, FlowBatch, no_flows
from sensors.capture.parser import is_capture
from sensors.capture_file import read_packets
from sensors.decode.decoder import Decoder, unknown_links
from sensors.inputs import STANDARD_INPUT, Input, Problems
from sensors.merge import Timeline, merge_by_time
from sensors.meter.stage import FlowMeter
from sensors.records.reorder import Reorder
from sensors.settings import SensorSettings
from sensors.tally import Tally
from sensors.zeek import is_log, wrong_encoding

Reader = Callable[[Input, Tally, Problems], Generator[np.ndarray]]


class Replay:
    """Every file is checked when this is made, before any is read."""

    def __init__(
        self,
        paths: Sequence[str],
        settings: SensorSettings,
        vlan_segments: Mapping[int, str] | None = None,
        batch_rows: int | None = None,
    ) -> None:
        if paths.count(STANDARD_INPUT) > 1:
            raise InputError("standard input can be read only once")
        self.tally = Tally()
        self.problems = Problems()
        self._settings = settings
        self._vlan_segments = vlan_segments
        self._batch_rows = batch_rows
        self._inputs = [Input(path) for path in dict.fromkeys(paths)]
        self._captures = [source for source in self._inputs if is_capture(source.start)]
        self._logs = [source for source in self._inputs if not is_capture(source.start)]
        for source in self._logs:
            if not is_log(source.start):
                cause = wrong_encoding(source.start) or "not a pcap or pcapng capture, nor a Zeek conn.log"
                raise InputError(f"{source.name}: {cause}")

    @property
    def total_bytes(self) -> int | None:
        sizes = [source.size for source in self._inputs if source.size is not None]
        return sum(sizes) if len(sizes) == len(self._inputs) else None

    @property
    def bytes_read(self) -> int:
        return sum(source.bytes_read for source in self._inputs)

    def batches(self) -> Iterator[FlowBatch]:
        """The last batch has the watermark END_OF_INPUT. Damage part-way is left in `problems`."""
        kinds = ((self._captures, self._metered), (self._logs, self._logged))
        streams = [read() for sources, read in kinds if sources]
        for batch in streams[0] if len(streams) == 1 else _interleave(streams):
            if batch.watermark == END_OF_INPUT:
                self._refuse_empty_success()
            yield batch

    def _metered(self) -> Iterator[FlowBatch]:
        def read(source: Input, tally: Tally, problems: Problems) -> Generator[np.ndarray]:
            return read_packets(
                source, Decoder(tally, self._settings.open_tunnels, self._settings.home_net), problems
            )

        meter = FlowMeter(self._settings.max_flows, self.tally, self._vlan_segments, self._batch_rows)
        for packets in self._merged(self._captures, read, "time"):
            yield from meter.add(packets)
        yield from meter.finish()

    def _logged(self) -> Iterator[FlowBatch]:
        # Arrow is slow to import, and captures do without it.
        from sensors.zeek.log_file import read_log

        reorder = Reorder()
        for flows in self._merged(self._logs, read_log, "start"):
            self.tally.flows += len(flows)
            yield reorder.add(flows)
        yield reorder.release_until(END_OF_INPUT)

    def _merged(self, sources: list[Input], read: Reader, field: str) -> Iterator[np.ndarray]:
        timelines = []
        for source in sources:
            first = None
            if source.reopens and len(sources) > 1:
                with closing(read(source, Tally(), Problems())) as batches:
                    first = next(filter(len, batches), None)
                source.bytes_read = 0
            begins = 0 if first is None else int(first[field][:2].min())
            timelines.append(Timeline(begins, read(source, self.tally, self.problems)))
        return merge_by_time(timelines, field)

    def _refuse_empty_success(self) -> None:
        if self.tally.packets == 0 and self.tally.flows == 0:
            raise InputError("; ".join(self.problems.errors + self.problems.warnings))
        if self.tally.flows == 0 and (unknown := unknown_links(self.tally)):
            raise InputError(f"{', '.join(source.name for source in self._captures)}: {unknown}")


def _interleave(streams: list[Iterator[FlowBatch]]) -> Iterator[FlowBatch]:
    timelines = [Timeline(0, (batch.flows for batch in stream)) for stream in streams]
    for flows in filter(len, merge_by_time(timelines, "released")):
        yield FlowBatch(flows, int(flows["released"][-1]) - 1)
    yield FlowBatch(no_flows(), END_OF_INPUT)
