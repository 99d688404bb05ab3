import functools
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.baselines_file import load_baselines, save_baselines
from detector.context import site
from detector.detections.scan import Scan
from detector.engine.table import Table
from detector.incidents import grouping
from detector.incidents.ledger import MAX_OPEN
from redshank.synthetic.conversations import Connection, arp_lookup, datagrams
from redshank.synthetic.packets import Host
from redshank_core.errors import InputError
from redshank_core.features import FeatureBatch
from redshank_core.incident import Incident, Layer
from redshank_core.state import decode_state, encode_state
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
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
    neighbours,
    new_detector,
    outline,
    polling,
    unfinished,
)

EVERY_LAYER = frozenset(Layer)


@functools.cache
def busy_day():
    packets = polling(CAMERA) + polling(PLUG)
    packets += attacks.flood(LATER, attacks.strangers(600, ROUTER_MAC), CAMERA, 80, count=600, rate=40)
    packets += attacks.scan(LATER + 5, PLUG, neighbours(80), [23], rate=0.5)
    packets += attacks.guessing(LATER + 9, STRANGER, PLUG, tries=20)
    packets += attacks.arp_spoof(LATER + 50, LAPTOP, CAMERA, GATEWAY, rate=0.1)
    packets += attacks.beacon(LATER + 70, CAMERA, STRANGER, 4444, count=20)
    batch = metered(packets)
    return batch, new_detector(EVERY_LAYER).process("lab", HOME, batch).incidents


def revived(detector):
    saved = {"window": detector.snapshot_window(), "lab": detector.snapshot_segment("lab")}
    state, heir = decode_state(encode_state(saved)), new_detector(EVERY_LAYER)
    heir.restore_window(state["window"])
    heir.restore_segment("lab", state["lab"])
    return heir


def size(detector):
    return len(encode_state(detector.snapshot_segment("lab")))


@given(st.lists(st.integers(0, 900), max_size=8), st.booleans())
def test_revisions_depend_neither_on_batches_nor_on_restarts(places, restart):
    batch, expected = busy_day()
    detector, revisions = new_detector(EVERY_LAYER), []
    for part in cut(batch, places):
        revisions += detector.process("lab", HOME, part).incidents
        detector = revived(detector) if restart else detector
    assert revisions == expected


def test_eviction_depends_neither_on_batches_nor_on_restarts(monkeypatch):
    make = Table.__init__
    monkeypatch.setattr(Table, "__init__", lambda table, layout, _: make(table, layout, 16))
    batch, _ = busy_day()
    expected = new_detector(EVERY_LAYER).process("lab", HOME, batch).incidents
    detector, revisions = new_detector(EVERY_LAYER), []
    for part in cut(batch, range(0, len(batch), 97)):
        revisions += detector.process("lab", HOME, part).incidents
        detector = revived(detector)
    assert revisions == expected


def test_each_incident_opens_counts_up_and_closes():
    _, revisions = busy_day()
    assert {each.kind for each in final(revisions)} == {"flood", "scan", "brute_force", "arp_spoof", "beacon"}
    for incident in final(revisions):
        history = [each for each in revisions if each.id == incident.id]
        assert [each.revision for each in history] == list(range(1, len(history) + 1))
        assert [each.status for each in history] == ["open", *["updated"] * (len(history) - 2), "closed"]
        assert Incident.model_validate_json(incident.model_dump_json()) == incident


def test_a_silent_segment_tells_and_closes_on_the_watermark():
    batch = unfinished(metered(attacks.scan(START, PLUG, neighbours(80), [23], rate=1000)))
    detector = new_detector()
    detector.process("lab", HOME, batch)
    statuses = [
        [each.status for each in detector.process("lab", HOME, tick).incidents]
        for tick in (FeatureBatch(batch.flows[:0], batch.values[:0], batch.watermark + s) for s in (2, HOUR))
    ]
    assert statuses == [["open"], ["closed"]]


def test_segments_are_apart_and_an_ended_one_can_start_again_earlier():
    detector = new_detector()
    late, early = (metered(attacks.scan(time, PLUG, neighbours(80), [23])) for time in (LATER, 5.0))
    ids = [
        [each.id for each in final(detector.process(name, HOME, batch).incidents)]
        for name, batch in (("a", late), ("b", late), ("a", early), ("a", late))
    ]
    assert [len(each) for each in ids] == [1, 1, 1, 1]
    assert len({each[0] for each in ids[:3]}) == 3
    assert ids[3] == ids[0]
    detector.drop_segment("a")
    assert detector.segments == ["b"]


def test_a_long_attack_is_one_incident_of_bounded_size():
    packets = attacks.scan(START, PLUG, attacks.strangers(20_000, ROUTER_MAC), [23], rate=0.2, alive=0)
    revisions = new_detector().process("lab", HOME, metered(packets)).incidents
    (incident,) = final(revisions)
    assert incident.flow_count == 20_000
    assert incident.evidence.observations[0].observed == pytest.approx(20_000, rel=0.1)
    assert len(revisions) < 24_000 / 0.2 / (15 * 60)
    assert len(incident.model_dump_json()) < 5000


def test_a_devices_state_does_not_grow_with_the_weeks():
    servers = attacks.strangers(3000, ROUTER_MAC)
    sizes = []
    for days in (3, 60):
        detector = new_detector()
        packets = polling(CAMERA, lambda time: servers[(time - START) // 1800], end=START + days * DAY)
        detector.process("lab", HOME, unfinished(metered(packets)))
        sizes.append(size(detector))
    assert sizes[1] < sizes[0] + 500 < 24_000


def test_forged_devices_evict_no_real_one_and_fill_no_memory(monkeypatch):
    monkeypatch.setattr(site, "MAX_HOSTS", 64)
    monkeypatch.setattr(site, "MAX_DEVICES", 64)
    packets = polling(CAMERA) + call(LATER + HOUR, CAMERA, STRANGER, 4444)
    for n, forged in enumerate(neighbours(3000)):
        packets += arp_lookup(LATER + n / 2, forged, GATEWAY)
        packets += datagrams(LATER + n / 2, forged, 4000, GATEWAY, 53, b"query", b"answer")
    detector = new_detector()
    assert outline(detect(packets, detector)) == [("new_behaviour", CAMERA.ip, STRANGER.ip)]
    assert len(detector.profiles("lab")) <= 80


def test_past_the_limit_further_attacks_share_one_incident():
    packets = []
    for scanner in attacks.strangers(MAX_OPEN + 30, ROUTER_MAC):
        victim = Host("192.168." + scanner.ip.split(".", 2)[2], "02:00:00:00:00:07")
        packets += attacks.scan(START, scanner, [victim], range(1, 18), alive=0)
    incidents = detect(packets)
    assert len(incidents) == MAX_OPEN + 1
    assert sum(incident.summary.startswith("Too many") for incident in incidents) == 1
    assert sum(incident.flow_count for incident in incidents) == 17 * (MAX_OPEN + 30)


def test_an_accepted_behaviour_closes_its_incident_and_is_learnt():
    packets = polling(CAMERA, end=START + 30 * DAY, period=6 * HOUR)
    for day in (2, 4, 25):
        packets += call(START + day * DAY, CAMERA, STRANGER, 4444)
    batch = metered(packets)
    first, *rest = cut(batch, [int(batch.flows["released"].searchsorted(START + 3 * DAY))])
    detector = new_detector()
    (incident,) = detector.process("lab", HOME, first).incidents
    assert not detector.accept("lab", "another")
    assert detector.accept("lab", incident.id)
    later = [each for part in rest for each in detector.process("lab", HOME, part).incidents]
    assert [(each.id, each.status) for each in later] == [(incident.id, "closed")]
    (profile,) = detector.profiles("lab")
    assert (profile.device.ip, profile.services) == (CAMERA.ip, ("tcp/443", "tcp/4444"))


@pytest.mark.parametrize("retracted", [False, True])
@pytest.mark.parametrize(
    "behaviour",
    [
        lambda time: call(time, CAMERA, STRANGER, 4444),
        lambda time: call(time, CAMERA, PLUG, 502),
        lambda time: attacks.beacon(time, CAMERA, STRANGER, count=12),
        lambda time: attacks.upload(time, CAMERA, STRANGER, megabytes=6),
    ],
)
def test_an_acceptance_lasts_until_it_is_retracted(behaviour, retracted):
    packets = polling(CAMERA, end=START + 21 * DAY, period=2 * HOUR)
    batch = metered(packets + [packet for day in (2, 4, 20) for packet in behaviour(START + day * DAY)])
    first, second, *rest = cut(
        batch, batch.flows["released"].searchsorted([START + 3 * DAY, START + 5 * DAY])
    )
    detector = new_detector()
    (incident,) = final(detector.process("lab", HOME, first).incidents)
    assert detector.accept("lab", incident.id)
    assert [each.status for each in detector.process("lab", HOME, second).incidents] == ["closed"]
    detector = revived(detector)
    if retracted:
        assert detector.retract("lab", incident.id)
    later = final(each for part in rest for each in detector.process("lab", HOME, part).incidents)
    assert outline(later) == outline([incident] * retracted)


@pytest.mark.parametrize("today", [START + 2 * DAY, START + 400 * DAY, START - 9 * DAY])
def test_saved_baselines_inform_another_capture(tmp_path, today):
    yesterday, heir = new_detector(), new_detector()
    detect(polling(CAMERA), yesterday)
    save_baselines(yesterday, "lab", tmp_path / "saved")
    load_baselines(heir, "lab", tmp_path / "saved")
    packets = polling(CAMERA, start=today, end=today + HOUR) + call(today + 60, CAMERA, STRANGER, 4444)
    assert detect(packets) == []
    assert outline(detect(packets, heir)) == [("new_behaviour", CAMERA.ip, STRANGER.ip)]


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut", encode_state({"baselines": {"version": 1}})])
def test_a_file_that_holds_no_baselines_is_named(tmp_path, content):
    (tmp_path / "saved").write_bytes(content)
    with pytest.raises(InputError, match="saved: not a"):
        load_baselines(new_detector(), "lab", tmp_path / "saved")


def test_the_inventory_names_the_device(tmp_path):
    (tmp_path / "devices.csv").write_text(f"ip,name,owner,criticality\n{CAMERA.ip},Dock camera,Ana,High\n")
    victim = replace(CAMERA, vlan=7)
    packets = attacks.guessing(START, replace(STRANGER, vlan=7), victim)
    (incident,) = detect(packets, new_detector(inventory=tmp_path / "devices.csv"))
    assert incident.device.model_dump() == {
        "ip": CAMERA.ip,
        "mac": CAMERA.hardware.hex(":"),
        "vlan": 7,
        "name": "Dock camera",
        "owner": "Ana",
        "criticality": "high",
    }
    assert "192.168.1.40 (Dock camera)" in incident.summary


@pytest.mark.parametrize(("version", "found"), [(1, ["scan", "brute_force"]), (2, ["brute_force"])])
def test_a_changed_detection_starts_fresh_and_costs_the_others_nothing(monkeypatch, version, found):
    packets = attacks.scan(START, PLUG, neighbours(20), [80], rate=0.2, alive=0)
    batch = metered(packets + attacks.guessing(START + 1, STRANGER, CAMERA, rate=0.12))
    first, *rest = cut(batch, [len(batch) // 2])
    detector = new_detector()
    assert detector.process("lab", HOME, first).incidents == []
    state = detector.snapshot_segment("lab")
    monkeypatch.setattr(Scan, "version", version)
    detector.restore_segment("lab", state)
    assert [
        each.kind
        for each in final(each for part in rest for each in detector.process("lab", HOME, part).incidents)
    ] == found


def test_a_beacon_that_turns_out_to_be_a_command_channel_stays_one_incident():
    packets = polling(CAMERA)
    for n in range(30):
        packets += Connection(LATER + 45 * n, CAMERA, 2000 + n, STRANGER, 6667).client("S").packets
    revisions = new_detector().process("lab", HOME, metered(packets)).incidents
    assert [each.revision for each in revisions] == list(range(1, len(revisions) + 1))
    assert (revisions[0].evidence.rule, revisions[-1].evidence.rule, revisions[-1].flow_count) == (
        "beacon",
        "command_channel",
        30,
    )


def test_a_full_table_of_keys_splits_no_attack(monkeypatch):
    monkeypatch.setattr(grouping, "MAX_LINKS", 8)
    packets = []
    for n, scanner in enumerate(attacks.strangers(20, ROUTER_MAC)):
        packets += attacks.scan(START + n, scanner, [CAMERA], range(1, 18), alive=0)
    batch, detector = (
        metered(packets + attacks.scan(START + 99, PLUG, neighbours(250), [23], rate=1)),
        new_detector(),
    )
    incidents = final(
        each
        for part in cut(batch, range(0, len(batch), 20))
        for each in detector.process("lab", HOME, part).incidents
    )
    assert [each.flow_count for each in incidents if each.src_ip == PLUG.ip] == [250]
