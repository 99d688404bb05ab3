"""Records a detector's state in mid-attack, for later releases to go on from.

    python -m tests.detector.upgrade CAPTURE                  # writes the capture
    python tests/stored/record_detector.py CAPTURE NAME       # with the release NAME on PYTHONPATH

It uses only what every release has. Once a release has shipped, never change or remove its sample.
"""

import lzma
import sys
from dataclasses import asdict
from pathlib import Path

from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.pipeline import read_features
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.model.bundle import load_bundle
from redshank_core.state import encode_state

START, HOUR = 1_767_225_600, 3600
ACCEPTED_AT, SAVED_AT = START + 28 * HOUR, START + 30 * HOUR + 100


def main(capture, name):
    detector, home, revisions = (
        Detector(load_bundle("field"), DetectorSettings()),
        Networks(["192.168.0.0/16"]),
        [],
    )
    batches, begin = list(read_features([capture])), 0
    for end in (ACCEPTED_AT, SAVED_AT):
        for batch in batches:
            rows = (batch.flows["released"] > begin) & (batch.flows["released"] <= end)
            watermark = min(batch.watermark, end)
            revisions += detector.process(
                "lab", home, FeatureBatch(batch.flows[rows], batch.values[rows], watermark)
            ).incidents
        if not begin:
            accepted = [
                each.id for each in revisions if each.revision == 1 and detector.accept("lab", each.id)
            ]
        begin = end
    latest = {each.id: each.model_dump(mode="json") for each in revisions}
    profiles = [asdict(each) | {"device": each.device.model_dump()} for each in detector.profiles("lab")]
    state = {
        "snapshot": detector.snapshot_segment("lab"),
        "baselines": detector.snapshot_segment("lab", learnt_only=True),
    }
    state |= {"accepted": accepted, "incidents": list(latest.values()), "profiles": profiles}
    Path(__file__).with_name(f"{name}-detector.npz.xz").write_bytes(lzma.compress(encode_state(state)))


if __name__ == "__main__":
    main(*sys.argv[1:])
