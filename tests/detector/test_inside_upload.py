import pytest

from redshank.synthetic.packets import Host
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    DAY,
    HOME,
    HOUR,
    LAPTOP,
    LATER,
    START,
    call,
    cut,
    detect,
    final,
    joined,
    new_detector,
    outline,
    polling,
)

RECORDER = Host("192.168.1.9")
SENT, FETCHED = 777, 778


def with_transfers(packets, megabytes, days=2):
    """Each call that asks for SENT bytes stands for an upload of this size, and FETCHED for a download."""
    batch = metered(polling(CAMERA, end=START + days * DAY, period=2 * HOUR) + packets)
    for mark, side in ((SENT, "src"), (FETCHED, "dst")):
        chosen = batch.flows["src_payload"] == marked_size(mark)
        batch.flows[f"{side}_payload"][chosen] = batch.flows[f"{side[0]}bytes"][chosen] = megabytes * 10**6
    return batch


def marked_size(mark):
    return metered(call(START, CAMERA, RECORDER, asked=mark)).flows["src_payload"][0]


def stream(end):
    return joined(call(time, CAMERA, RECORDER, 7443, SENT) for time in range(START, end, 1200))


@pytest.mark.parametrize("port", [9000, 445])
def test_a_large_upload_to_a_neighbour_is_one_incident(port):
    packets = joined(call(LATER + 60 * n, CAMERA, LAPTOP, port, SENT) for n in range(6))
    batch = with_transfers(packets, 10)
    (incident,) = detect(batch)
    assert outline([incident]) == [("exfiltration", CAMERA.ip, LAPTOP.ip)]
    assert (incident.evidence.rule, incident.evidence.dest_port) == ("inside_upload", port)
    assert incident.summary.endswith(": check what was copied.")
    detector = new_detector()
    parts = cut(batch, range(1, len(batch), 2))
    assert final(each for part in parts for each in detector.process("lab", HOME, part).incidents) == [
        incident
    ]


def test_a_small_one_and_a_download_are_none():
    assert detect(with_transfers(call(LATER, CAMERA, LAPTOP, 9000, SENT), 10)) == []
    assert detect(with_transfers(call(LATER, CAMERA, LAPTOP, 9000, FETCHED), 500)) == []


@pytest.mark.parametrize("period", [DAY, 7 * DAY])
def test_a_backup_that_recurs_is_quiet(period):
    times = range(START + 3 * HOUR, START + 16 * DAY, period)
    assert (
        detect(with_transfers(joined(call(time, CAMERA, RECORDER, 873, SENT) for time in times), 900, 16))
        == []
    )


def test_a_cameras_stream_is_quiet_and_hides_no_upload_to_another_host():
    packets = stream(START + 2 * DAY) + call(LATER + 7, CAMERA, LAPTOP, 7443, SENT)
    assert outline(detect(with_transfers(packets, 100))) == [("exfiltration", CAMERA.ip, LAPTOP.ip)]


def test_baselines_from_before_inside_uploads_were_learnt_raise_none():
    batch, detector = with_transfers(stream(START + 4 * DAY), 100, 4), new_detector()
    first, *rest = cut(batch, [len(batch) // 2])
    detector.process("lab", HOME, first)
    state = detector.snapshot_segment("lab")
    state["detections"]["upload"]["counters"] = {}
    detector.restore_segment("lab", state)
    assert [each for part in rest for each in detector.process("lab", HOME, part).incidents] == []
