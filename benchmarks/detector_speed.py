"""The detector stage's speed and memory, beside the classifier that it contains, in CPU seconds.

Usage: python -m benchmarks.detector_speed
"""

import resource
import time
from collections.abc import Iterable, Iterator

import numpy as np

from detector.settings import DetectorSettings
from detector.stage import Detector
from feature_extractor.stage import FeatureExtractor
from redshank.synthetic.packets import Host
from redshank_core.addresses import IPV4_PREFIX, Networks
from redshank_core.flows import SECOND, FlowBatch
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.scoring import Scorer
from redshank_core.state import encode_state
from simulation import attacks, site
from simulation.metering import metered

_FLOWS_PER_SECOND = 30_000


def _spoofed_flood(seconds: int) -> Iterator[FlowBatch]:
    rng = np.random.default_rng(0)
    source, victim = Host("198.51.100.1"), Host("10.20.0.5")
    template = metered(attacks.flood(site.START, [source], victim, 80, count=1)).flows
    for second in range(seconds):
        flows = template.repeat(_FLOWS_PER_SECOND)
        flows["src_lo"] = IPV4_PREFIX + rng.integers(11 << 24, 126 << 24, len(flows))
        flows["sport"] = rng.integers(1024, 65_536, len(flows))
        flows["start"] = flows["end"] = flows["start"] + second * SECOND + np.arange(len(flows)) * 1000
        flows["released"] += second
        yield FlowBatch(flows, int(flows["released"][0]))


def _measure(name: str, bundle: Bundle, batches: Iterable[FlowBatch]) -> None:
    detector, scorer, home = Detector(bundle, DetectorSettings()), Scorer(bundle), Networks([site.HOME])
    flows, scoring, detecting, snapshot = 0, 0.0, 0.0, 0
    for batch in map(FeatureExtractor().process, batches):
        began = time.process_time()
        scorer.score(batch.values)
        scored = time.process_time()
        detector.process(name, home, batch)
        if flows:  # the first batch loads the compiled code
            scoring += scored - began
            detecting += time.process_time() - scored
        else:
            first = len(batch)
        flows += len(batch)
        snapshot = max(snapshot, len(encode_state(detector.snapshot_segment(name))))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    speeds = f"{(flows - first) / detecting:,.0f} | {(flows - first) / scoring:,.0f}"
    print(f"| {name} | {flows:,} | {speeds} | {snapshot / 1000:,.0f} kB | {peak:.0f} MB |")


def main() -> None:
    bundle = load_bundle("open")
    print("| Workload | Flows | Detector, flows/s | Classifier alone | Largest snapshot | Process so far |")
    print("|---|---|---|---|---|---|")
    _measure("Spoofed SYN flood", bundle, _spoofed_flood(50))
    _measure("1,000 devices, 4 days", bundle, site.Site(1000, 4).batches())


if __name__ == "__main__":
    main()
