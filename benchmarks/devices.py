"""Judges the maker and the type of the public devices whose file or host names give them away.

Host names are hidden, also where a device repeats its own as its model.
`devices.tsv` has the right answers as patterns, model-labelled from those names.
Usage: python -m benchmarks.devices DATA
The exit status is 1 if a target is missed.
"""

import argparse
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table, read_cases
from detector.devices.listing import Description
from detector.devices.types import UNKNOWN
from detector.settings import DetectorSettings
from redshank.device_survey import DeviceSurvey
from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.facts import NameSource
from sensors.replay import Replay
from sensors.settings import SensorSettings

_TARGET = 0.8


@cache
def nameless_devices(data: Path, files: str) -> dict[str | None, Description]:
    survey, home = DeviceSurvey(DetectorSettings()), Networks(PRIVATE_NETWORKS)
    replay = Replay([str(path) for path in sorted(data.glob(files))], SensorSettings())
    batches = [batch.flows.copy() for batch in replay.batches()]
    host_names = list({name for flows in batches for name in flows["dhcp_name"].tolist()})
    for flows in batches:
        flows["identity"][np.isin(flows["identity"], host_names)] = b""
        source, inside = flows["name_source"], home.contains(flows["dst_hi"], flows["dst_lo"])
        flows["dhcp_name"] = b""
        flows["names"][(source == NameSource.CLAIMS) | (inside & (source < NameSource.CLAIMS))] = b""
        survey.add("public", home, flows)
    return {each.device.mac: each for _, each in survey.devices()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data, rows, results = parser.parse_args().data, [], []
    for case in read_cases(Path(__file__).with_suffix(".tsv")):
        found = nameless_devices(data, case["files"]).get(case["mac"])
        maker, kind = (found.brand or found.vendor or "", found.type) if found else ("", UNKNOWN)
        right = bool(re.search(case["maker"], maker, re.IGNORECASE)), bool(re.fullmatch(case["type"], kind))
        results.append((*right, all(right), not right[1] and kind != UNKNOWN))
        marked = (text + " (missed)" * (not met) for text, met in zip((maker, kind), right, strict=True))
        rows.append((case["given_away_by"], *marked))
    print_table(("Device", "Maker", "Type"), rows)
    makers, types, both, wrong = map(sum, zip(*results, strict=True))
    titles = ("Devices", "Maker right", "Type right", "Both right", "Type unknown", "Type wrong")
    print_table(titles, [(len(rows), makers, types, both, len(rows) - types - wrong, wrong)])
    if both < _TARGET * len(rows):
        print("Target missed: maker and type are right for four in five", file=sys.stderr)
    return int(both < _TARGET * len(rows))


if __name__ == "__main__":
    sys.exit(main())
