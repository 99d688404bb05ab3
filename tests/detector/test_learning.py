"""What a baseline may learn, and which time counts for it."""

import pytest

from detector.baselines_file import load_baselines, save_baselines
from redshank.pipeline import read_features
from redshank.synthetic.conversations import Connection, ping
from redshank.synthetic.packets import Packet, pcap
from redshank_core.addresses import Networks
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    DAY,
    GATEWAY,
    HOME,
    HOUR,
    LAPTOP,
    LATER,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    call,
    cut,
    detect,
    final,
    joined,
    neighbours,
    new_detector,
    outline,
    outside,
    polling,
)

YEAR = 365 * DAY
BEACON = [("beacon", CAMERA.ip, STRANGER.ip)]


def shifted(packets, seconds):
    return [Packet(each.time + seconds, each.frame) for each in sorted(packets)]


def scanned(packets, detector, path):
    """In the order given, as a capture holds them."""
    header = pcap([])
    path.write_bytes(header + b"".join(pcap([each])[len(header) :] for each in packets))
    return final(
        each
        for batch in read_features([str(path)])
        for each in detector.process("lab", HOME, batch).incidents
    )


def carried_over(detector, tmp_path):
    heir = new_detector()
    save_baselines(detector, "lab", tmp_path / "saved")
    load_baselines(heir, "lab", tmp_path / "saved")
    return heir


def test_a_bots_channels_in_a_real_log_are_not_learnt(data, tmp_path):
    detector, incidents = new_detector(), []
    for batch in read_features([str(data / "attack/iot23/34-1.conn.log.labeled")]):
        incidents += detector.process("lab", Networks(["192.168.1.0/24"]), batch).incidents
    (bot,) = (
        each for each in carried_over(detector, tmp_path).profiles("lab") if each.device.ip == "192.168.1.195"
    )
    assert "udp/123" in bot.services
    assert not {"tcp/6667", "tcp/63798"} & set(bot.services)
    assert {"74.91.117.248", "71.61.66.148"} <= {each for incident in incidents for each in incident.targets}


@pytest.mark.parametrize(
    ("attack", "port"),
    [
        (attacks.irc_bot(START + HOUR, CAMERA, STRANGER), 6667),
        (attacks.flood(START + HOUR, [CAMERA], STRANGER, 7777), 7777),
        (attacks.guessing(START + HOUR, CAMERA, STRANGER, "ssh"), 22),
        (attacks.beacon(START + HOUR, CAMERA, STRANGER, 48_101, count=150), 48_101),
    ],
    ids=["channel", "flood", "guessing", "odd channel"],
)
@pytest.mark.parametrize("saved", [False, True])
def test_a_service_that_was_part_of_an_incident_in_the_first_day_is_news_later(attack, port, saved, tmp_path):
    detector, later = new_detector(), call(START + 47 * HOUR, CAMERA, outside("203.0.113.5"), port)
    assert len(detect(polling(CAMERA) + attack + later * (not saved), detector)) == 1 + (not saved)
    assert detector.profiles("lab")[0].services == ("tcp/443",)
    if saved:
        assert [each.evidence.rule for each in detect(later, carried_over(detector, tmp_path))] == [
            "new_service"
        ]


def test_a_habit_that_is_older_than_the_incident_stays():
    detector = new_detector()
    assert (
        len(detect(polling(CAMERA) + attacks.flood(START + 5 * HOUR, [CAMERA], STRANGER, 443), detector)) == 1
    )
    assert detector.profiles("lab")[0].services == ("tcp/443",)


def test_a_flood_in_the_first_day_raises_no_bar_for_uploads():
    flood = attacks.flood(
        START + HOUR, [CAMERA], STRANGER, 7777, kind="udp", size=1400, count=9000, rate=5000, one_flow=True
    )
    upload = attacks.upload(LATER, CAMERA, outside("203.0.113.5"), megabytes=8)
    assert [each.kind for each in detect(polling(CAMERA) + flood + upload)] == ["flood", "exfiltration"]


def test_a_sweep_that_was_answered_is_no_habit_the_next_day():
    sweeps = joined(
        ping(time + n / 10, CAMERA, host)
        for time in (LATER, LATER + 2 * DAY)
        for n, host in enumerate(neighbours(120))
    )
    assert [each.kind for each in detect(polling(CAMERA, end=START + 4 * DAY) + sweeps)] == ["scan"] * 2


def test_what_an_operator_accepts_is_learnt_after_all():
    batch = metered(polling(CAMERA) + attacks.irc_bot(START + HOUR, CAMERA, STRANGER))
    first, *rest = cut(batch, [batch.flows["released"].searchsorted(START + 3 * HOUR)])
    detector = new_detector()
    assert detector.accept("lab", detector.process("lab", HOME, first).incidents[0].id)
    for part in rest:
        detector.process("lab", HOME, part)
    assert detector.profiles("lab")[0].services == ("tcp/443", "tcp/6667")


def test_so_is_what_was_accepted_before_a_scan():
    detector = new_detector()
    (incident,) = detect(polling(CAMERA) + attacks.irc_bot(START + HOUR, CAMERA, STRANGER), detector)
    detector.pardon("lab", incident.id)
    assert detector.profiles("lab")[0].services == ("tcp/443", "tcp/6667")


@pytest.mark.parametrize(
    "strays",
    [
        joined(ping(second, PLUG, GATEWAY) for second in range(50)),
        ping(START + 5 * YEAR, PLUG, GATEWAY),
        joined(ping(START + 5 * YEAR + second, PLUG, GATEWAY) for second in range(200)),
    ],
    ids=["50 s of 1970", "two packets five years ahead", "minutes of them"],
)
@pytest.mark.parametrize("place", ["middle", "end"])
def test_wrong_stamps_cost_no_baseline(strays, place, tmp_path):
    habit, detector = sorted(polling(CAMERA, end=LATER)), new_detector()
    later = sorted(polling(CAMERA, start=LATER) + attacks.beacon(LATER + HOUR, CAMERA, STRANGER))
    if place == "end":
        assert scanned(habit + strays, detector, tmp_path / "first.pcap") == []
        habit, strays, detector = [], [], carried_over(detector, tmp_path)
    assert outline(scanned(habit + strays + later, detector, tmp_path / "second.pcap")) == BEACON


@pytest.mark.parametrize("step", [25 * HOUR, 3 * DAY, 5 * YEAR, -3 * DAY, -20 * YEAR])
def test_a_step_of_the_clock_is_no_time_learnt(step, tmp_path):
    after = polling(CAMERA, start=START + 2 * HOUR, end=START + 20 * HOUR) + call(
        START + 3 * HOUR, CAMERA, CLOUD, 8883
    )
    packets = sorted(polling(CAMERA, end=START + 2 * HOUR)) + shifted(after, step)
    assert scanned(packets, new_detector(), tmp_path / "capture.pcap") == []


@pytest.mark.parametrize("step", [3 * DAY, 5 * YEAR, -3 * DAY, -20 * YEAR])
def test_baselines_survive_a_step_of_the_clock(step, tmp_path):
    after = polling(CAMERA, start=LATER) + attacks.beacon(LATER + HOUR, CAMERA, STRANGER)
    packets = sorted(polling(CAMERA, end=LATER)) + shifted(after, step)
    assert outline(scanned(packets, new_detector(), tmp_path / "capture.pcap")) == BEACON


def test_a_flow_with_a_wrong_start_makes_no_device_older():
    batch = metered(
        polling(LAPTOP, end=START + 4 * HOUR)[2:] + call(START + 3 * HOUR, LAPTOP, STRANGER, 4444)
    )
    batch.flows["start"][0] = batch.flows["end"][0] = 10**9
    assert detect(batch) == []


@pytest.mark.parametrize("hosts", [300, 3000])
def test_a_sweep_in_the_first_day_makes_no_device_a_browser(hosts):
    first = attacks.scan(START + HOUR, CAMERA, neighbours(40, 9), [23], alive=0)
    first += joined(
        Connection(START + HOUR + 20 + n * 300 / hosts, CAMERA, 2000 + n, host, 23).open().close().packets
        for n, host in enumerate(attacks.strangers(hosts, ROUTER_MAC))
    )
    later = attacks.beacon(START + 50 * HOUR, CAMERA, STRANGER)
    assert [each.kind for each in detect(polling(CAMERA, end=START + 3 * DAY) + first + later)] == [
        "scan",
        "beacon",
    ]


def test_a_day_long_row_of_a_log_hides_no_later_upload():
    batch = metered(polling(CAMERA) + attacks.upload(LATER + HOUR, CAMERA, CLOUD, megabytes=30))
    row = batch.flows["released"].searchsorted(LATER)
    batch.flows["start"][row] -= DAY * 10**9
    batch.flows["src_payload"][row] = 5000
    assert [each.kind for each in detect(batch)] == ["exfiltration"]
