import numpy as np
import pytest

from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank_core.features import COLUMN
from redshank_core.incident import Layer
from redshank_core.model.scoring import Scorer
from redshank_core.model.verdicts import decide
from redshank_core.vocabulary import CATEGORIES
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    DAY,
    HOUR,
    LAPTOP,
    LATER,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    bundle,
    call,
    detect,
    neighbours,
    new_detector,
    outline,
    polling,
)

QUIET = polling(CAMERA, period=300)
FUZZING = attacks.fuzzing(LATER, STRANGER, CAMERA, 9999)


class FlagsLargeRequests(Scorer):
    """A model whose mistakes the test chooses."""

    def score(self, values, flows):
        probabilities = np.zeros((len(values), len(CATEGORIES)), np.float32)
        probabilities[:, CATEGORIES.index("Exploits")] = np.where(values[:, COLUMN["sbytes"]] > 3000, 0.97, 0)
        probabilities[:, 0] = 1 - probabilities.sum(axis=1)
        return decide(probabilities, self.bundle.category_weights)


def kinds_with_that_model(packets):
    detector = new_detector(frozenset(Layer))
    detector.scorer = FlagsLargeRequests(bundle())
    return [incident.kind for incident in detect(packets, detector)]


def flagged(time, port, count=40, gap=1, client=STRANGER):
    return [packet for n in range(count) for packet in call(time + n * gap, client, CAMERA, port, asked=4000)]


def test_fuzzing_is_caught_by_the_classifier_alone():
    assert detect(QUIET + FUZZING) == []
    (incident,) = detect(QUIET + FUZZING, Detector(bundle(), DetectorSettings()))
    assert outline([incident]) == [("classifier", STRANGER.ip, CAMERA.ip)]
    assert incident.category is not None
    assert incident.evidence.layers == ("classifier",)
    assert incident.evidence.features


def test_a_flood_does_not_hide_it():
    flood = attacks.flood(LATER - 30, attacks.strangers(9000, ROUTER_MAC), PLUG, 80, count=18_000, rate=200)
    incidents = detect(metered(QUIET + FUZZING + flood), Detector(bundle(), DetectorSettings()))
    assert outline(incidents) == [("flood", None, PLUG.ip), ("classifier", STRANGER.ip, CAMERA.ip)]


def test_a_few_verdicts_page_nobody():
    assert kinds_with_that_model(QUIET + flagged(LATER, 8000, count=10)) == []
    assert kinds_with_that_model(QUIET + flagged(LATER, 8000)) == ["classifier"]


def test_a_segment_that_we_do_not_know_yet_takes_more_verdicts():
    assert kinds_with_that_model(flagged(START, 8000)) == []
    assert kinds_with_that_model(flagged(START, 8000, count=300, gap=0.2)) == ["classifier"]


def test_a_service_that_the_model_always_flags_between_our_devices_is_excused():
    usual = QUIET + flagged(START, 8000, count=4, gap=5 * HOUR, client=PLUG)
    assert kinds_with_that_model(usual + flagged(LATER, 8000, client=LAPTOP)) == []
    assert kinds_with_that_model(usual + flagged(LATER, 8001, client=LAPTOP)) == ["classifier"]
    assert kinds_with_that_model(usual + flagged(LATER, 8000)) == ["classifier"]


def test_outsiders_that_are_flagged_now_and_then_excuse_nobody():
    noise = QUIET + flagged(START, 8000, count=100, gap=1000)
    assert kinds_with_that_model(noise + flagged(LATER, 8000)) == ["classifier"]


@pytest.mark.parametrize(
    "clients", [attacks.strangers(5, ROUTER_MAC), neighbours(5)], ids=["outside", "inside"]
)
def test_an_attack_that_is_repeated_every_day_is_told_every_day(clients):
    packets = polling(CAMERA, period=300, end=START + 7 * DAY)
    for day, client in enumerate(clients):
        packets += flagged(LATER + 26 * HOUR * day, 8000, count=150, client=client)
    assert kinds_with_that_model(packets) == ["classifier"] * 5


def test_five_strangers_that_fuzz_a_day_apart_are_all_told():
    strangers = attacks.strangers(5, ROUTER_MAC)
    packets = polling(CAMERA, period=300, end=START + 7 * DAY)
    for day, stranger in enumerate(strangers):
        packets += attacks.fuzzing(LATER + 26 * HOUR * day, stranger, CAMERA, 9999, seed=day)
    incidents = detect(packets, Detector(bundle(), DetectorSettings()))
    assert outline(incidents) == [("classifier", each.ip, CAMERA.ip) for each in strangers]


def test_a_score_that_is_common_on_the_segment_counts_for_nothing():
    common = [packet for n in range(100) for packet in call(START + 1000 * n, LAPTOP, PLUG, asked=4000)]
    assert kinds_with_that_model(QUIET + common + flagged(LATER, 8000)) == []
