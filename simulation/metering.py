"""Made-up packets through the real sensor and feature stages."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from redshank.pipeline import read_features
from redshank.synthetic.packets import Packet, pcap
from redshank_core.features import FeatureBatch


def metered(packets: Iterable[Packet], merged_with: Sequence[Path] = ()) -> FeatureBatch:
    """All their flows as one batch that ends the input."""
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "made-up.pcap")
        capture.write_bytes(pcap(sorted(packets)))
        return FeatureBatch.join(list(read_features([str(path) for path in (*merged_with, capture)])))
