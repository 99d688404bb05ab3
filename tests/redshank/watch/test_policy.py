from redshank.settings import Settings
from redshank_core.flows import FlowBatch, concat
from sensors.replay import Replay
from tests.detector.policy.scene import BROKEN, UNUSED, rules_broken, write_scene
from tests.redshank.watch.test_restarts import LIVE, running
from tests.system.system import scan

WARNING = "not everything could be judged"


def test_a_policy_and_profiles_give_the_incidents_and_the_warning_of_scan(box):
    capture, flags = write_scene(box.folder)
    watch = box.watch("--read", capture, *flags)
    assert watch.wait() == 0
    assert rules_broken(box.incidents()) == BROKEN
    assert box.incidents() == scan("default", capture, *flags)[0]
    assert UNUSED in watch.events(WARNING)[0]["reasons"][0]


def test_an_input_with_no_end_is_warned_of_once_after_an_hour(tmp_path, monkeypatch):
    capture, _ = write_scene(tmp_path)
    settings, warned = Settings(detector={"mud": [tmp_path / "unused.json"]}), []
    flows = concat([batch.flows for batch in Replay([str(capture)], settings.sensor).batches()])
    monkeypatch.setattr("detector.service.stage.log.warning", lambda event, **_: warned.append(event))
    counts = []
    with running(tmp_path / "state", LIVE, print, settings) as watch:
        for second in sorted(set(flows["released"].tolist())):
            watch.take([FlowBatch(flows[flows["released"] == second], second)])
            counts.append(warned.count(WARNING))
    assert counts[-3:] == [0, 1, 1]
