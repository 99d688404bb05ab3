"""Has the extractor's and the detector's kernels ready before a capture needs them.

On a first run, a child (`python -m redshank.watch.first_run`) compiles them, as for the sensor's kernels.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial

import numpy as np

from detector.settings import DetectorSettings
from detector.stage import Detector
from feature_extractor.stage import FeatureExtractor
from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.flows import END_OF_INPUT, FLOW, FlowBatch
from redshank_core.model.bundle import Bundle
from sensors.service.warm_up import prepare


def warm_up_detector(bundle: Bundle, carry_on: Callable[[], bool]) -> bool:
    return prepare(partial(_judge_one_flow, bundle), [sys.executable, "-P", "-m", __name__], carry_on)


def _judge_one_flow(bundle: Bundle) -> None:
    features = FeatureExtractor().process(FlowBatch(np.zeros(1, FLOW), END_OF_INPUT))
    Detector(bundle, DetectorSettings()).process("warm-up", Networks(PRIVATE_NETWORKS), features)


def _scan_the_example() -> None:
    """It reaches the counters too, which one flow does not."""
    from redshank.scanning import Scan
    from redshank.settings import Settings
    from redshank.synthetic.example import example_packets
    from redshank.synthetic.packets import pcap

    with tempfile.NamedTemporaryFile(suffix=".pcap") as capture:
        capture.write(pcap(example_packets()))
        capture.flush()
        for _ in Scan([capture.name], Settings.model_construct()).batches():
            pass


if __name__ == "__main__":
    _scan_the_example()
