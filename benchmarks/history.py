"""What a history costs in bytes and in the speed of `scan`, and how soon a large one answers."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import history_site, workloads
from benchmarks.measure import Cost, measure
from benchmarks.tables import print_table, read_cases
from redshank.history.settings import HistorySettings
from redshank.history.writer import HistoryWriter
from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.flows import END_OF_INPUT, FlowBatch, concat
from sensors.replay import Replay
from sensors.settings import SensorSettings

REDSHANK = (sys.executable, "-m", "redshank")
_MOST_BYTES, _MOST_COST, _DAY_SECONDS, _NAME_SECONDS = 60, 0.1, 1, 5


def real_flows(data: Path) -> dict[str, list[np.ndarray]]:
    """The flows of each scan: all of `home/` in one, and each case of the corpus in its own."""
    cases = [case for name in ("attacks", "ordinary") for case in read_cases(data / "corpus" / f"{name}.tsv")]
    scans = {"home/": [data / "home"], "corpus/": [data / "corpus" / case["case"] for case in cases]}
    return {
        name: [
            concat([each.flows for each in Replay([str(path)], SensorSettings()).batches()]) for path in paths
        ]
        for name, paths in scans.items()
    }


def sizes(real: dict[str, list[np.ndarray]], work: Path) -> Iterator[str]:
    """Prints the table, and yields the targets that were missed, as the next two do."""
    rows = []
    for name, scans in real.items():
        with HistoryWriter(HistorySettings(dir=work / name)) as history:
            for flows in scans:
                history.add("default", Networks(PRIVATE_NETWORKS), FlowBatch(flows, END_OF_INPUT))
        per_flow = _size(work / name) / history.counts.stored
        files = len(list((work / name).rglob("*.parquet")))
        rows.append((name, f"{history.counts.stored:,}", files, f"{per_flow:.1f}"))
        if per_flow > _MOST_BYTES:
            yield f"{_MOST_BYTES} bytes a flow on {name}"
    print_table(("captures", "flows", "files", "bytes a flow"), rows)


def scan_cost(data: Path, work: Path, repeats: int) -> Iterator[str]:
    captures = {
        "Ordinary": workloads.ordinary(work, 1_000_000, 500),
        "home/": data / "home",
        "Public captures": workloads.public(work, data),
    }
    rows = []
    for name, capture in captures.items():
        plain, keeping = [], []
        for _ in range(repeats):
            plain.append(measure([*REDSHANK, "scan", str(capture)]).cpu_seconds)
            keeping.append(
                measure([*REDSHANK, "scan", str(capture), "--history", str(work / "scan")]).cpu_seconds
            )
            shutil.rmtree(work / "scan")
        lost = 1 - min(plain) / min(keeping)
        rows.append((name, f"{min(plain):.2f}", f"{min(keeping):.2f}", f"{lost:.0%}"))
        if lost > _MOST_COST:
            yield f"a tenth of the speed of scan on {name}"
    print_table(("CPU seconds", "scan", "with a history", "speed lost"), rows)


def answers(
    real: np.ndarray, work: Path, flows: int, written_days: int | None, repeats: int
) -> Iterator[str]:
    made = history_site.make_site(folder := work / "site", real, flows, written_days)
    print(f"{made:,} flows in {_size(folder) / 1e9:.2f} GB")
    day, steady = history_site.FIRST_DAY + 1, history_site.STEADY_NAME
    questions: dict[str, tuple[int | None, list[object]]] = {
        "Start-up: a day with no flows": (None, ["--until", "2020-01-01"]),
        "One device's day": (
            _DAY_SECONDS,
            ["--host", history_site.device(0, 8), "--since", day, "--until", day + 1],
        ),
        "Who called a rare name?": (_NAME_SECONDS, ["--name", history_site.RARE_NAME]),
        "Who called a name that is called all day?": (_NAME_SECONDS, ["--name", steady]),
        "The same in SQL, callers alone": (
            _NAME_SECONDS,
            ["--sql", f"SELECT DISTINCT src_ip FROM flows WHERE name = '{steady}'"],
        ),
    }
    rows, output = [], work / "answer.json"
    for question, (limit, flags) in questions.items():
        command = [*REDSHANK, "flows", "--history", str(folder), "-o", str(output), *map(str, flags)]
        costs: list[Cost] = [measure(command, one_core=False) for _ in range(repeats)]
        wall, lines = min(cost.wall_seconds for cost in costs), output.read_bytes().count(b"\n")
        rows.append((question, f"{lines:,}", f"{wall:.2f}", f"{min(costs).cpu_seconds:.2f}"))
        if limit and wall > limit:
            yield f"{limit} s for: {question}"
    print_table(("question", "lines", "seconds", "CPU seconds"), rows)


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("size", "scan", "answers"))
    parser.add_argument("--flows", type=int, default=100_000_000, help="Of the large history, 40 bytes each.")
    parser.add_argument(
        "--written-days", type=int, help="2 or more. Its later days are copies, to save time."
    )
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work, real = Path(name), real_flows(given.data)
        pool = concat([flows for scans in real.values() for flows in scans])
        parts = {
            "size": sizes(real, work),
            "scan": scan_cost(given.data, work, given.repeats),
            "answers": answers(pool, work, given.flows, given.written_days, given.repeats),
        }
        missed = [target for part, run in parts.items() if given.only in (None, part) for target in run]
    if missed:
        raise SystemExit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
