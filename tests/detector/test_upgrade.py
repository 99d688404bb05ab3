"""What each release's detector saved goes on in today's."""

import functools
import lzma
from dataclasses import asdict

import pytest

from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank_core.errors import InputError
from redshank_core.state import decode_state, encode_state
from simulation import attacks
from simulation.metering import metered
from tests.conftest import ROOT
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    DAY,
    HOME,
    HOUR,
    PLUG,
    START,
    STRANGER,
    bundle,
    call,
    cut,
    detect,
    final,
    outline,
    outside,
    polling,
)
from tests.detector.upgrade import APPROVED, BACKUP, traffic
from tests.stored.record_detector import SAVED_AT
from tests.stored.samples import has_all_of


@pytest.fixture(
    params=sorted((ROOT / "tests" / "stored").glob("*-detector.npz.xz")), ids=lambda path: path.name
)
def saved(request):
    return decode_state(lzma.decompress(request.param.read_bytes()))


def restored(state):
    """And saved again in today's format."""
    detector, heir = (Detector(bundle(), DetectorSettings()) for _ in range(2))
    detector.restore_segment("lab", state)
    heir.restore_segment("lab", decode_state(encode_state(detector.snapshot_segment("lab"))))
    return heir


@functools.cache
def the_rest():
    batch = metered(traffic())
    return list(cut(batch, [batch.flows["released"].searchsorted(SAVED_AT, "right")]))[1:]


def go_on(detector):
    return [each for batch in the_rest() for each in detector.process("lab", HOME, batch).incidents]


def test_every_open_incident_goes_on_under_its_id_and_nothing_is_told_again(saved):
    were_open = {each["id"]: each for each in saved["incidents"] if each["status"] != "closed"}
    assert len({each["evidence"]["rule"] for each in were_open.values()}) == 7
    revisions = go_on(restored(saved["snapshot"]))
    assert {each.id for each in revisions} == were_open.keys()
    for before in were_open.values():
        own = [each for each in revisions if each.id == before["id"]]
        assert [each.revision for each in own] == list(range(before["revision"] + 1, own[-1].revision + 1))
        after = own[-1].model_dump(mode="json")
        same = ("kind", "severity", "src_ip", "dest_ip", "device", "first_seen", "src_verified")
        assert {key: after[key] for key in same} == {key: before[key] for key in same}
        assert after["flow_count"] > before["flow_count"]
        assert after["evidence"]["sample_flows"][0] == before["evidence"]["sample_flows"][0]


def test_no_flow_of_an_open_incident_is_lost_or_counted_twice(saved):
    counts = {each.evidence.rule: each.flow_count for each in final(go_on(restored(saved["snapshot"])))}
    assert (counts["scan"], counts["guessing"], counts["beacon"], counts["packet_flood"]) == (
        200,
        40,
        40,
        6000,
    )


@pytest.mark.parametrize("kept", ["snapshot", "baselines"])
def test_every_device_keeps_its_profile(saved, kept):
    profiles = restored(saved[kept]).profiles("lab")
    found = [
        {name: list(each) if isinstance(each, tuple) else each for name, each in asdict(profile).items()}
        | {"device": profile.device.model_dump()}
        for profile in profiles
    ]
    assert has_all_of(
        *(sorted(each, key=lambda one: one["device"]["ip"]) for each in (found, saved["profiles"]))
    )


@pytest.mark.parametrize("kept", ["snapshot", "baselines"])
def test_every_device_is_on_the_device_list(saved, kept):
    listed = {each.device.ip for each in restored(saved[kept]).devices("lab") if each.profile}
    assert listed == {each["device"]["ip"] for each in saved["profiles"]}


def test_an_acceptance_can_still_be_taken_back(saved):
    detector = restored(saved["snapshot"])
    assert [detector.retract("lab", each) for each in saved["accepted"]] == [True, True]
    ends = {(each.src_ip, each.dest_ip) for each in go_on(detector)}
    assert {(PLUG.ip, APPROVED.ip), (CAMERA.ip, BACKUP.ip)} <= ends


def test_baselines_still_tell_habits_from_news(saved):
    today = START + 9 * DAY
    usual = polling(CAMERA, outside("52.9.9.9"), start=today, end=today + 8 * HOUR) + call(
        today, CAMERA, PLUG, 502
    )
    usual += call(today, PLUG, APPROVED, 4444) + attacks.upload(
        today, CAMERA, outside("52.8.8.8"), megabytes=8
    )
    assert detect(usual, restored(saved["baselines"])) == []
    news = call(today + 5, CAMERA, CLOUD, 8883) + attacks.beacon(today + 9, CAMERA, STRANGER)
    assert outline(detect(news, restored(saved["baselines"]))) == [
        ("new_behaviour", CAMERA.ip, CLOUD.ip),
        ("beacon", CAMERA.ip, STRANGER.ip),
    ]


def test_a_later_version_is_named_as_that():
    with pytest.raises(InputError, match="has format version 3; this release reads 1 to 2"):
        restored({"version": 3})
