"""The lab's recordings without their pattern hits, under a model that flags whatever it is shown."""

import numpy as np
import pytest

from benchmarks.recorded import RECORDED
from benchmarks.tables import read_cases
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.pipeline import read_features
from redshank_core.addresses import Networks
from redshank_core.facts import FACT_GROUPS
from redshank_core.features import FeatureBatch
from redshank_core.model.verdicts import decide
from redshank_core.vocabulary import CATEGORIES
from tests.detector.builders import bundle

CASES = {case["case"].removesuffix(".pcap.gz"): case for case in read_cases(RECORDED / "cases.tsv")}
PROBE = "exploit/injection-probe"


def incidents_of(name, probability=0.95, blank=FACT_GROUPS["patterns"]):
    batch = FeatureBatch.join(list(read_features([str(RECORDED / CASES[name]["case"])])))
    for field in blank:
        batch.flows[field] = batch.flows.dtype[field].base.type()
    probabilities = np.zeros((len(batch), len(CATEGORIES)), np.float32)
    probabilities[:, [0, CATEGORIES.index("Exploits")]] = 1 - probability, probability
    verdicts = decide(probabilities, bundle().category_weights)
    home = Networks(CASES[name]["home_net"].split(","))
    revisions = Detector(bundle(), DetectorSettings()).process("lab", home, batch, verdicts).incidents
    return list({each.id: each for each in revisions}.values())


def test_one_connection_that_the_model_is_sure_of_is_worth_a_look_and_says_why():
    (incident,) = incidents_of(PROBE)
    assert (incident.kind, incident.severity, incident.category) == ("classifier", "low", "Exploits")
    assert (incident.src_ip, incident.dest_ip) == (CASES[PROBE]["attacker_ip"], CASES[PROBE]["victim_ip"])
    assert f"because of {incident.evidence.features[0].meaning}" in incident.summary


def test_a_verdict_that_is_less_sure_is_not():
    assert incidents_of(PROBE, probability=0.7) == []


def test_it_gives_way_to_a_detection_that_knows_why():
    assert [each.kind for each in incidents_of(PROBE, blank=())] == ["exploit"]


@pytest.mark.parametrize("lacking", ["shape", "handshake"])
def test_it_needs_the_start_of_a_connections_content(lacking):
    fields = FACT_GROUPS["shape"] if lacking == "shape" else ("src_flags", "dst_flags")
    assert incidents_of(PROBE, blank=(*FACT_GROUPS["patterns"], *fields)) == []


@pytest.mark.parametrize("name", ["site-mirror", "admin-ssh"])
def test_crawls_and_encrypted_sessions_are_excused(name):
    assert incidents_of(f"ordinary/{name}") == []


def test_a_program_from_a_named_host_is_excused():
    def flows_told(blank):
        return sum(each.flow_count for each in incidents_of("ordinary/firmware-program", blank=blank))

    assert flows_told(()) < flows_told(("response_bodies",))
