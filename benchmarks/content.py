"""What content costs `scan` on the corpus's ordinary traffic, and a sensor's memory under floods."""

import argparse
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Cost, measure
from benchmarks.tables import print_table, read_cases
from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Host, Packet, pcap
from redshank.synthetic.payloads import dns_query, dns_reply
from redshank_core.flows import SECOND
from sensors.files.capture_file import read_frames
from sensors.files.inputs import Problems
from sensors.files.listing import Listing

START = 1_700_000_000
DEVICE, SERVER = Host("192.168.1.40"), Host("192.168.1.1")
_ROUNDS, _RATE = 4, 20_000
_SCAN = "from redshank.cli import main; main()"
_ETHERNET, _LONGEST_GAP, _REPEATS = 1, 60 * SECOND, 5
_SENSE = """
import sys
from sensors.replay import Replay
from sensors.settings import SensorSettings
for _ in Replay(sys.argv[1:], SensorSettings(), batch_rows=1024).batches():
    pass
"""


def new_names(number: int) -> list[Packet]:
    name, address = f"{random.Random(number).randbytes(24).hex()}.example.com", Host(_address(number))
    port = 1024 + number % 60_000
    return datagrams(
        START + number / _RATE, DEVICE, port, SERVER, 53, dns_query(name), dns_reply(name, address)
    )


def half_sent_requests(number: int) -> list[Packet]:
    talk = Connection(START + number / _RATE, Host(_address(number)), 40_000, SERVER, 80, gap=0.00001)
    return talk.open().client("PA", b"GET /" + b"%d" % number * 40).packets


def _address(number: int) -> str:
    return f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"


def _run(code: str, checkout: Path, *arguments: object) -> Cost:
    return measure(
        [sys.executable, "-P", "-c", code, *map(str, arguments)], env={"PYTHONPATH": str(checkout)}
    )


def ordinary_packets(data: Path, repeats: int) -> Iterator[Packet]:
    """The Ethernet frames of the corpus's ordinary cases, one case after the other, without long silences."""
    cases = [str(data / "corpus" / case["case"]) for case in read_cases(data / "corpus" / "ordinary.tsv")]
    now = START * SECOND
    for source in Listing(cases, Problems()).captures * repeats:
        for frames, rows in read_frames(source, Problems()):
            rows = rows[rows["link_type"] == _ETHERNET]
            times = now + np.diff(rows["time"], prepend=rows["time"][:1]).clip(0, _LONGEST_GAP).cumsum()
            for time, at, size in zip(times, rows["offset"], rows["captured"], strict=True):
                yield Packet(time / SECOND, frames[at : at + size].tobytes())
                now = int(time)


def speeds(data: Path, checkouts: list[Path], folder: Path) -> Iterator[tuple[object, ...]]:
    packets = list(ordinary_packets(data, _REPEATS))
    captures = folder / "ten.pcap", folder / "ordinary.pcap"
    for path, content in zip(captures, (packets[:10], packets), strict=True):
        path.write_bytes(pcap(content))
    # The first round may compile.
    rounds = [
        [[_run(_SCAN, each, "scan", path) for path in captures] for each in checkouts] for _ in range(_ROUNDS)
    ]
    for checkout, costs in zip(checkouts, zip(*rounds, strict=True), strict=True):
        start, whole = (min(cost.cpu_seconds for cost in each) for each in zip(*costs, strict=True))
        yield checkout.name, f"{start:.2f}", f"{whole:.2f}", f"{len(packets) / (whole - start):,.0f}"


def memory(flood: Callable[[int], list[Packet]], counts: list[int]) -> Iterator[str]:
    for count in counts:
        with tempfile.NamedTemporaryFile(suffix=".pcap") as capture:
            Path(capture.name).write_bytes(pcap(sorted(each for n in range(count) for each in flood(n))))
            yield f"{_run(_SENSE, Path.cwd(), Path(capture.name)).peak_megabytes:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", type=Path, required=True, help="A checkout that reads no content.")
    parser.add_argument("--flood", type=int, nargs="*", default=[300_000, 900_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = speeds(options.data, [options.against.resolve(), Path.cwd()], Path(folder))
        print_table(
            ("Checkout", "Start-up, CPU seconds", "Whole run", "Packets a second, start-up aside"), rows
        )
    floods = (
        (each.__name__.replace("_", " "), *memory(each, options.flood))
        for each in (new_names, half_sent_requests)
    )
    print_table(("Peak memory with so many", *(f"{count:,}" for count in options.flood)), floods)


if __name__ == "__main__":
    main()
