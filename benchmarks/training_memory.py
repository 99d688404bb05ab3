"""Peak memory of `redshank train` for one epoch on a small and on a large table."""

import argparse
import gzip
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# The DNN alone in large batches reads every row as the hybrid does, in far less time.
QUICK = '[trainer]\nbatch_size = 1024\nconsistency_weight = 0\nnetwork.branches = ["dnn"]\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 2_000_000])
    parser.add_argument("--whole-hybrid", action="store_true", help="train with the default settings")
    options = parser.parse_args()
    data = Path(os.environ.get("REDSHANK_TEST_DATA", "../shared/data"))
    with gzip.open(data / "unsw" / "training-sample.csv.gz") as sample:
        header, *lines = sample
    print("| Rows | Peak memory | CPU seconds |\n|---|---|---|")
    for count in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "settings.toml").write_text("" if options.whole_hybrid else QUICK)
            with Path(folder, "rows.csv").open("wb") as table:
                table.writelines(itertools.chain([header], itertools.islice(itertools.cycle(lines), count)))
            arguments = ["rows.csv", "--output", "model", "--epochs", "1", "--config", "settings.toml"]
            process = subprocess.Popen(
                [sys.executable, "-m", "redshank", "train", *arguments], cwd=folder, stdout=sys.stderr
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("training failed")
        print(f"| {count:,} | {usage.ru_maxrss / 1024:,.0f} MiB | {usage.ru_utime + usage.ru_stime:.0f} |")


if __name__ == "__main__":
    main()
