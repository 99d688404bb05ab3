"""Input that is mostly not understood never ends in a plain all-clear."""

import numpy as np
import pytest

from redshank.synthetic.packets import Packet, ethernet, pcap
from sensors.capture.parser import Frames
from sensors.packet_layout import FRAME as FRAME_ROW
from sensors.replay import Replay
from sensors.service.metering import Metering
from sensors.service.source import Condition
from sensors.settings import SensorSettings
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.test_decode import FRAME, carried, tagged, tzsp

UNKNOWN = tagged("88b5 0000")
LLDP, SPANNING_TREE = ethernet(CAMERA, HUB, 0x88CC, bytes(40)), ethernet(CAMERA, HUB, 38, b"BB\3" + bytes(35))


def warnings_of(folder, frames):
    capture = folder / "capture.pcap"
    capture.write_bytes(pcap(Packet(T0 + n, frame) for n, frame in enumerate(frames)))
    replay = Replay([str(capture)], SensorSettings())
    list(replay.batches())
    return " ".join(replay.problems.warnings)


@pytest.mark.parametrize("understood", [0, 4])
@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (UNKNOWN, "of an unknown protocol"),
        (tagged("00002001"), "of an unknown protocol"),
        (tagged("88e5 2c0000000001"), "encrypted on the link"),
        (FRAME[:20], "cut before the addresses"),
        (carried(47, b"\0\0\x88\xbe" + UNKNOWN), "in a tunnel"),
        (tzsp(b"\x77\1" + FRAME), "in a tunnel"),
    ],
    ids=["ethertype", "bare tag", "macsec", "cut", "in erspan", "in tzsp"],
)
def test_a_capture_that_is_mostly_not_understood_says_so(tmp_path, frame, reason, understood):
    said = warnings_of(tmp_path, [frame] * 6 + [FRAME] * understood)
    assert f"6 of {6 + understood} packets were not understood (6 {reason}" in said


def test_a_few_unknown_frames_and_a_links_own_upkeep_are_no_warning(tmp_path):
    assert warnings_of(tmp_path, [LLDP, SPANNING_TREE] * 20 + [FRAME, FRAME, UNKNOWN]) == ""


def test_a_capture_of_nothing_but_upkeep_says_that_nothing_was_judged(tmp_path):
    assert "nothing could be judged" in warnings_of(tmp_path, [LLDP, SPANNING_TREE])


def test_a_live_sensor_has_a_problem_while_most_frames_are_not_understood():
    condition = Condition()
    metering, problems = Metering(SensorSettings(), condition), []
    for frame, count in ((UNKNOWN, 5), (FRAME, 5), (UNKNOWN, 2000), (FRAME, 3000)):
        rows = np.array([(int(T0 * 1e9), 0, len(frame), len(frame), 1)] * count, FRAME_ROW)
        list(metering.add(Frames(np.frombuffer(bytearray(frame), np.uint8), rows)))
        problems.append(condition.problem)
    assert problems == ["", "", "most frames are not understood: of an unknown protocol", ""]
