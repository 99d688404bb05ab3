"""`scan`'s peak memory and its report's size, with 3,000 incidents and with 30,000.

Each incident is a port scan by another host: a stranger, or with `--inside` one of our own devices.
"""

import argparse
import ipaddress
import subprocess
import tempfile
from pathlib import Path

from benchmarks.deployment import REDSHANK
from benchmarks.measure import measure
from redshank.output.formats import IncidentFormat
from redshank.synthetic.conversations import Connection
from redshank.synthetic.example import ROUTER, START
from redshank.synthetic.packets import Host, pcap_header, pcap_record
from simulation.attacks import strangers

COUNTS = (3000, 30_000)
_PORTS = range(1, 41)
# Few enough are open at once for each to be told on its own.
_APART_SECONDS = 300


def write_capture(path: Path, count: int, inside: bool) -> None:
    ours = [Host(str(ipaddress.IPv4Address("10.1.0.1") + number)) for number in range(count)]
    with path.open("wb") as stream:
        stream.write(pcap_header())
        for number, scanner in enumerate(ours if inside else strangers(count, ROUTER.hardware.hex())):
            target, time = Host(f"192.168.1.{10 + number % 200}"), START + number * _APART_SECONDS
            for port in _PORTS:
                probe = Connection(time + port / 20, scanner, 40_000 + port, target, port, 0.001)
                stream.writelines(map(pcap_record, probe.refused().packets))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inside", action="store_true")
    parser.add_argument("--format", default="json", choices=list(IncidentFormat))
    options, peaks = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        capture, report, listed = (Path(folder, name) for name in ("scans.pcap", "report.html", "listed"))
        scan = [*REDSHANK, "scan", str(capture), "--format", options.format]
        # The first run may compile.
        write_capture(capture, 10, options.inside)
        subprocess.run(scan, check=True, capture_output=True)
        print("| Incidents | Lines printed | Peak memory | With `--report` | The report |")
        print("|---|---|---|---|---|")
        for count in COUNTS:
            write_capture(capture, count, options.inside)
            plain = measure(
                ["sh", "-c", 'exec "$@" > "$0"', str(listed), *scan], one_core=False
            ).peak_megabytes
            reporting = measure([*scan, "--report", str(report)], one_core=False).peak_megabytes
            peaks.append((plain, reporting))
            lines, size = listed.read_bytes().count(b"\n"), report.stat().st_size / 1e6
            print(
                f"| {count:,} | {lines:,} | {plain:.0f} MiB | {reporting:.0f} MiB | {size:.1f} MB |",
                flush=True,
            )
    print("Ratios of memory:", *(f"{many / few:.2f}" for few, many in zip(*peaks, strict=True)))


if __name__ == "__main__":
    main()
