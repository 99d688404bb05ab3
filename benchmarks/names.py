"""The share of tshark's names that `redshank flows` shows: `python -m benchmarks.names DATA`."""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.tables import print_table
from redshank.output.flow_facts import fact_table
from redshank_core.errors import InputError
from sensors.replay import Replay
from sensors.settings import SensorSettings

TARGET = 0.99
QUESTIONS, TLS, QUIC = KINDS = ("DNS questions", "TLS server names", "QUIC server names")
_FIELDS = ("udp.srcport", "dns.qry.name", "tls.handshake.extensions_server_name", "gquic.tag.sni")
_BETWEEN = "\x1f"
_MISSES_SHOWN = 3
# Each different name of a capture counts once, with its kind.
Names = set[tuple[str, str]]


def tsharks_names(path: Path) -> Names:
    command = ["tshark", "-nr", str(path), "-Y", " or ".join(_FIELDS[1:]), "-T", "fields"]
    command += ["-E", f"aggregator={_BETWEEN}", *(f"-e{field}" for field in _FIELDS)]
    # It ends with an error on a capture that is cut short, and has shown the rest by then.
    lines = subprocess.run(command, capture_output=True, check=False).stdout.lower().decode(errors="replace")
    names = set()
    for line in filter(None, lines.split("\n")):
        udp, *columns = line.split("\t")
        for kind, column in zip((QUESTIONS, QUIC if udp else TLS, QUIC), columns, strict=True):
            names |= {(kind, _as_we_spell(kind, name)) for name in column.split(_BETWEEN) if name}
    return names


def _as_we_spell(kind: str, name: str) -> str:
    if kind == QUESTIONS:
        return "." if name == "<root>" else name
    return re.sub(r"\.?(:\d+)?$", "", name)


def our_names(path: Path) -> Names:
    """A server's name counts only where it was read from the hello, and not where a lookup gave it."""
    names, kinds = set(), {"tls": TLS, "address": TLS, "quic": QUIC}
    for batch in Replay([str(path)], SensorSettings()).batches():
        named = batch.flows[batch.flows["name_source"] != 0]
        for flow in (
            fact_table(named).select(["name", "name_source", "questions"]).to_pylist() if len(named) else ()
        ):
            names |= {(QUESTIONS, name) for name in flow["questions"]}
            if flow["name_source"] in kinds:
                names.add((kinds[flow["name_source"]], flow["name"]))
    return names


def _remembered(path: Path, cache: Path | None) -> Names:
    if not cache:
        return tsharks_names(path)
    kept = cache / f"{hashlib.sha256(path.read_bytes()).hexdigest()}.json"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(sorted(tsharks_names(path))))
    return set(map(tuple, json.loads(kept.read_text())))


def _captures(data: Path) -> Iterator[Path]:
    endings = (".pcap", ".pcapng", ".cap")
    return (path for path in sorted(data.rglob("*")) if path.name.removesuffix(".gz").endswith(endings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of captures")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep tshark's answers here")
    arguments = parser.parse_args()
    captures, shown, missed = Counter[str](), Counter[str](), Counter[str]()
    for path in _captures(arguments.data):
        theirs = _remembered(path, arguments.cache)
        try:
            misses = sorted(theirs - our_names(path)) if theirs else []
        except InputError:
            misses = sorted(theirs)
        captures.update({kind for kind, _ in theirs})
        shown.update(kind for kind, _ in theirs)
        missed.update(kind for kind, _ in misses)
        if misses:
            print(
                f"- `{path.relative_to(arguments.data)}` misses {len(misses):,}: {misses[:_MISSES_SHOWN]!a}"
            )
    shares = {kind: 1 - missed[kind] / shown[kind] for kind in KINDS if shown[kind]}
    rows = (
        (kind, captures[kind], f"{shown[kind]:,}", f"{shown[kind] - missed[kind]:,}", f"{share:.2%}")
        for kind, share in shares.items()
    )
    print_table(("Names", "Captures", "Shown by tshark", "And by `flows`", "Share"), rows)
    if not shares:
        sys.exit(f"tshark shows no names in {arguments.data}")
    if min(shares.values()) < TARGET:
        sys.exit(f"missed: {TARGET:.0%} of each kind")


if __name__ == "__main__":
    main()
