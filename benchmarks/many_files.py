"""Peak memory of `redshank scan` on 20 and on 200 captures of 1 MB that all cover the same ten minutes."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from redshank.synthetic.conversations import Connection
from redshank.synthetic.packets import Host, Packet, pcap

START = 1_700_000_000
CLOUD = Host("203.0.113.9")
TARGET = 1.5


def capture(number: int) -> bytes:
    device = Host(f"10.0.{number // 250}.{1 + number % 250}")
    packets: list[Packet] = []
    for call in range(60):
        connection = Connection(START + 10 * call + number / 1000, device, 40_000 + call, CLOUD, 443).open()
        for _ in range(50):
            connection.ask(bytes(30)).answer(bytes(30))
        packets += connection.close().packets
    return pcap(packets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs=2, default=[20, 200])
    few, many = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.pcap") for number in range(many)]
        size = sum(path.write_bytes(capture(number)) for number, path in enumerate(paths)) / many
        scan = [sys.executable, "-m", "redshank", "scan"]
        # The first run may compile.
        _, *costs = (measure([*scan, *map(str, paths[:count])]) for count in (few, few, many))
    print(f"| Captures of {size / 1e6:.2f} MB | Peak memory | CPU seconds |\n|---|---|---|")
    for count, cost in zip((few, many), costs, strict=True):
        print(f"| {count} | {cost.peak_megabytes:,.0f} MiB | {cost.cpu_seconds:.1f} |")
    print(f"\nMemory ratio {costs[1].peak_megabytes / costs[0].peak_megabytes:.2f}; the target is {TARGET}.")


if __name__ == "__main__":
    main()
