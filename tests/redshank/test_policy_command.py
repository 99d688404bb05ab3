import json

from redshank.history.settings import HistorySettings
from redshank.history.writer import HistoryWriter
from redshank.synthetic.packets import pcap
from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.flows import END_OF_INPUT, FlowBatch
from simulation.metering import metered
from tests.command import redshank
from tests.detector.builders import LAPTOP, STRANGER
from tests.detector.controllers import PANEL, POLL, visit
from tests.detector.policy.samples import POLICY, PROFILE
from tests.detector.policy.traffic import fetch

USUAL = visit(0, PANEL, POLL) + fetch(1, "api.vendor.example")


def test_a_draft_from_captures_or_history_and_a_profile_find_what_is_new(tmp_path):
    usual, later, policy, mud = (
        tmp_path / name for name in ("usual.pcap", "later.pcap", "p.toml", "cam.json")
    )
    usual.write_bytes(pcap(USUAL))
    assert "4 rules drafted" in redshank("policy", "draft", usual, "-o", policy).stderr
    with HistoryWriter(HistorySettings(dir=tmp_path / "history")) as history:
        history.add("lab", Networks(PRIVATE_NETWORKS), FlowBatch(metered(USUAL).flows, END_OF_INPUT))
    assert redshank("policy", "draft", "--history", tmp_path / "history").stdout == policy.read_text()

    later.write_bytes(pcap(USUAL + visit(50, LAPTOP, POLL) + fetch(60, "evil.example", server=STRANGER)))
    mud.write_text(PROFILE)
    result = redshank("scan", later, "--policy", policy, "--mud", f"{mud}=192.168.1.40/32", "--format=json")
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert sorted((each["src_ip"], each["evidence"]["rule"]) for each in found) == [
        ("192.168.1.40", "mud_profile"),
        ("192.168.1.40", "operator_rule"),
        ("192.168.1.42", "operator_rule"),
    ]


def test_config_check_names_a_mistake(tmp_path):
    (tmp_path / "p.toml").write_text(POLICY.replace("ports", "prots"))
    result = redshank("config", "check", "--policy", tmp_path / "p.toml")
    assert result.returncode == 2
    assert "p.toml, line 8: rule 1: unknown key 'prots'; did you mean 'ports'?" in result.stderr
