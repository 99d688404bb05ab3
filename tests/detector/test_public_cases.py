from benchmarks import corpus
from benchmarks.cases import Benchmark
from benchmarks.layers import ALL, run_layers
from feature_extractor.stage import FeatureExtractor
from redshank.pipeline import read_features
from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from simulation import site
from tests.detector.builders import bundle


def test_the_public_cases_meet_their_targets(data):
    benchmark = Benchmark(data, bundle())
    benchmark.public()
    assert benchmark.missed == []


def test_every_field_report_is_right(data):
    assert list(corpus.field_reports(data, bundle())) == []


def test_the_corpus_of_ordinary_traffic_raises_nothing_above_low(data):
    assert list(corpus.ordinary(data, bundle())) == []


def test_the_corpus_shows_its_attacks_with_every_scan_flood_and_arp_spoof(data):
    assert list(corpus.attacks(data, bundle())) == []


def test_a_router_is_not_blamed_for_dhcp_starvation(data):
    path = data / "corpus/attack/efrei-frowing33/dhcp-starvation.pcapng"
    assert [
        each for each in corpus.scan(bundle(), path, {"home_net": "10.2.1.0/24"}) if each.kind == "scan"
    ] == []


def test_attacks_merged_into_a_real_week_are_all_found(data):
    benchmark = Benchmark(data, bundle())
    benchmark.attacks()
    assert benchmark.missed == []


def test_a_real_flood_has_the_models_category_with_the_default_home_networks(data):
    batches = read_features([str(data / "attack/hcrl/dos-synflooding-3-dec.pcap")])
    (incident,) = run_layers(bundle(), Networks(PRIVATE_NETWORKS), batches)[ALL].incidents.values()
    assert (incident.kind, incident.dest_ip, incident.category) == ("flood", "192.168.0.13", "DoS")


def test_a_site_raises_one_incident_for_each_change_to_its_fleet():
    batches = map(FeatureExtractor().process, site.Site(devices=100, days=9).batches())
    incidents = run_layers(bundle(), Networks([site.HOME]), batches)[ALL].incidents.values()
    # The backups' two targets, the firmware's server, and the service that the new firmware uses.
    assert sorted(incident.evidence.dest_port for incident in incidents) == [22, 443, 443, 5671]
    assert all(incident.src_ip is None and incident.severity.rank < 2 for incident in incidents)
