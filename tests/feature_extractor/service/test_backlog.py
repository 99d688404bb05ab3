"""One of a segment's two sensors is late. The detector must see its traffic as it was."""

import pytest

from feature_extractor.service.stage import ExtractorStage
from feature_extractor.settings import ExtractorSettings
from redshank_core.features import FeatureBatch
from redshank_core.flows import SECOND
from redshank_core.kafka.batches import SENT_MS, Batch, decode_features
from simulation.attacks import flood, strangers
from simulation.metering import metered
from tests.detector.builders import CAMERA, DAY, HOUR, PLUG, ROUTER_MAC, START, call, detect, joined, outline
from tests.redshank_core.kafka.builders import flow_header, record


def merged(messages):
    """Each is a sensor's name, the broker's time, the sensor's own, flows, and whether it ends."""
    stage, parts = ExtractorStage(ExtractorSettings(), 0, 1), []
    stage.restore_segment("home", None)
    for sensor, time, clock, flows, last in messages:
        watermark = int(flows["released"][-1]) if len(flows) else clock
        batch = Batch(flow_header(0, watermark, sensor=sensor, last=last), flows, None)
        for sent in stage.process(batch, record(time, **{SENT_MS: b"%d000" % clock})):
            part = decode_features(sent.value)
            parts.append(FeatureBatch(part.flows, part.values, part.header.watermark))
    return FeatureBatch.join(parts)


def after_an_outage(packets, now):
    flows = metered(packets).flows
    none = flows[:0]
    beats = [("a", now + second, now + second, none, second == 2) for second in range(3)]
    batch = merged([beats[0], ("b", now, now, flows, True), *beats[1:]])
    assert set(batch.flows["released"]) == {now + 1}
    return batch


@pytest.mark.parametrize("age", [2 * HOUR, 2000 * DAY])
def test_a_backlog_is_no_flood_and_hides_none(age):
    polls = joined(call(START + 3 * turn, PLUG, CAMERA, 80) for turn in range(1200))
    assert detect(after_an_outage(polls, START + age)) == []
    attack = flood(START + 600, strangers(500, ROUTER_MAC), PLUG, 80)
    assert outline(detect(after_an_outage(polls + attack, START + age))) == [("flood", None, PLUG.ip)]


def test_the_flows_of_a_sensor_whose_clock_is_behind_are_set_beside_the_others():
    flows, now = metered(call(START, PLUG, CAMERA, 80)).flows, START + HOUR + 10
    none = flows[:0]
    batch = merged(
        [
            ("a", now, now, none, False),
            ("b", now, now - HOUR, flows, False),
            ("a", now + 1, now + 1, none, False),
        ]
    )
    assert batch.flows["clock_shift"].tolist() == [HOUR * SECOND]
