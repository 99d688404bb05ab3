"""Other releases' code for messages and snapshots, loaded beside today's."""

import importlib
import shutil
import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from tests.conftest import ROOT
from tests.stored.samples import Sample

_MODULES = ("flows", "features", "state", "kafka.batches")
# Dozens of fields of each sort, in the middle of the record, in groups on both sides of the sixteenth bit.
_LATER_FIELDS = """
_GROWN = {
    15: [("later_name", "S253"), ("later_names", "S64", (3,)), ("later_flag", "?")],
    40: [(f"later_count{number}", "u4") for number in range(40)],
    62: [("later_pairs", "u2", (2, 8, 8)), ("later_gaps", "f4", (10,))],
}
Missing = IntEnum("Missing", {**Missing.__members__, **{f"LATER_{bit}": 1 << bit for bit in _GROWN}})
MISSING_FIELDS |= {Missing(1 << bit): tuple(field[0] for field in _GROWN[bit]) for bit in _GROWN}
_fields = [(name, FLOW[name]) for name in FLOW.names]
FLOW = np.dtype([*_fields[:5], *sum(_GROWN.values(), []), *_fields[5:]], align=True)
"""
LATER_GROUPS = 1 << 15 | 1 << 40 | 1 << 62


def released(version, folder):
    return _load(Sample(version, folder).folder / "code")


def later(folder):
    """Today's code, after someone has added fields and a feature as the docs say, and nothing else."""
    package = folder / "redshank_core"
    shutil.copytree(ROOT / "redshank_core", package, ignore=shutil.ignore_patterns("bundles", "__pycache__"))
    flows, features = package / "flows.py", package / "features.py"
    flows.write_text(flows.read_text() + _LATER_FIELDS)
    features.write_text(features.read_text() + "\nFEATURE_NAMES += ('later_feature',)\n")
    return _load(folder)


def noise(release, rows):
    """Flows that do not compress, with none of their fields missing."""
    dtype = release.flows.FLOW
    flows = np.frombuffer(np.random.default_rng(0).bytes(rows * dtype.itemsize), dtype).copy()
    for name in ("start", "end", "spkts", "dpkts", "sbytes", "dbytes"):
        flows[name] &= 2**62 - 1
    for name in ("released", "family", "proto", "service", "state", "missing"):
        flows[name] = 0
    return flows


def today():
    names = {name.rpartition(".")[2]: f"redshank_core.{name}" for name in _MODULES}
    return SimpleNamespace(**{short: importlib.import_module(name) for short, name in names.items()})


def _load(folder):
    # So that the libraries are loaded once, for good.
    today()
    ours = {name: module for name, module in sys.modules.items() if name.split(".")[0] == "redshank_core"}
    with patch.dict(sys.modules), patch.object(sys, "path", [str(folder), *sys.path]):
        for name in ours:
            del sys.modules[name]
        release = today()
    assert release.flows.__file__.startswith(str(folder))
    return release
