"""The situations from field reports, and the corpus of real attacks and ordinary traffic."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import Case, print_table, read_cases
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.pipeline import read_features
from redshank_core.addresses import Networks
from redshank_core.incident import Incident, Severity
from redshank_core.model.bundle import Bundle

_CONTENT = {"exploit", "shell", "download", "classifier"}
_TUNNEL = {"tunnel", "exfiltration", "classifier"}
# The kinds of incident that send an operator to the right place, for each family of attacks.
KINDS = {
    "exploit": _CONTENT,
    "download": _CONTENT,
    "shell": _CONTENT | {"beacon"},
    "c2": _CONTENT | {"beacon", "tunnel"},
    "mining": {"mining", "beacon", "classifier"},
    "dns_tunnel": _TUNNEL,
    "icmp_tunnel": _TUNNEL | {"shell"},
    "dga": {"beacon", "tunnel"},
    "web_scan": {"scan", "exploit", "classifier"},
    "ot": {"control", "scan", "flood", "new_behaviour"},
    "mqtt": {"control", "flood", "brute_force", "exploit"},
    "lan_spoof": {"spoofing", "flood"},
    "guessing": {"brute_force", "shell"},
    "arp": {"arp_spoof"},
    "scan": {"scan"},
    "flood": {"flood"},
}
_FEWEST_FOUND, _MOST_INCIDENTS, _RAISED_SHARE = 63, 15, 0.02
_ALWAYS_FOUND = ("scan", "flood", "arp")


class Scored(NamedTuple):
    found: bool
    incidents: int


def scan(bundle: Bundle, path: Path, case: Case) -> list[Incident]:
    detector, home = Detector(bundle, DetectorSettings()), Networks(case["home_net"].split(","))
    revisions = (
        each
        for batch in read_features([str(path)])
        for each in detector.process("case", home, batch).incidents
    )
    return list({incident.id: incident for incident in revisions}.values())


def field_reports(data: Path, bundle: Bundle) -> Iterator[str]:
    """Prints the table, and yields the targets that were missed."""
    right: dict[str, list[bool]] = defaultdict(list)
    for case in read_cases(data / "field" / "cases.tsv"):
        right[case["file"][0]].append(met := _is_right(bundle, data / "field" / case["file"], case))
        if not met:
            yield f"field/{case['file']} gives {case['expect']}"
    print_table(
        ("Field reports", *right), [("Right", *(f"{sum(each)} of {len(each)}" for each in right.values()))]
    )


def findings(case: Case, incidents: list[Incident]) -> list[Incident]:
    """Those that count as finding the attack."""
    addresses = {case["attacker_ip"], case["victim_ip"]} - {""}
    return [each for each in incidents if each.kind in KINDS[case["family"]] and addresses & _named(each)]


def attacks(data: Path, bundle: Bundle) -> Iterator[str]:
    """Prints the table, and yields the targets that were missed."""
    peer = {"Suricata": "attack", "Suricata's notices": "notice"}
    cases = read_cases(data / "corpus" / "attacks.tsv")
    scored = score_attacks(bundle, data / "corpus", cases, peer)
    if sum(each.found for each in scored) < _FEWEST_FOUND:
        yield f"at least {_FEWEST_FOUND} of the corpus's attacks are found"
    for case, each in zip(cases, scored, strict=True):
        if each.incidents > _MOST_INCIDENTS:
            yield f"corpus/{case['case']} has at most {_MOST_INCIDENTS} incidents"
        if not each.found and case["family"] in _ALWAYS_FOUND:
            yield f"corpus/{case['case']} is found"


def ordinary(data: Path, bundle: Bundle) -> Iterator[str]:
    """Prints the table, and yields the targets that were missed."""
    cases = read_cases(data / "corpus" / "ordinary.tsv")
    raised = score_ordinary(bundle, data / "corpus", cases)
    if len(raised) > _RAISED_SHARE * len(cases):
        yield f"at most {_RAISED_SHARE:.0%} of the corpus's ordinary cases have an incident"
    yield from (f"corpus/{name} has no incident above low" for name in raised if _is_serious(raised[name]))


def score_attacks(bundle: Bundle, folder: Path, cases: list[Case], peer: dict[str, str]) -> list[Scored]:
    """Prints the table, where `peer` gives more columns: a title, and the `suricata` verdict to count."""
    scored = []
    families: dict[str, list[list[bool]]] = defaultdict(list)
    for case in cases:
        incidents = scan(bundle, folder / case["case"], case)
        right = findings(case, incidents)
        scored.append(Scored(bool(right), len(incidents)))
        families[case["family"]].append([bool(right), *(case["suricata"] == word for word in peer.values())])
    families["all"] = [each for results in families.values() for each in results]
    rows = ((name, len(each), *map(sum, zip(*each, strict=True))) for name, each in families.items())
    print_table(("Family", "Attacks", "Redshank", *peer), rows)
    for case, each in zip(cases, scored, strict=True):
        if not each.found:
            print(f"- `{case['case']}` is missed")
    print(f"- The most incidents in one case: {max(each.incidents for each in scored)}")
    return scored


def score_ordinary(bundle: Bundle, folder: Path, cases: list[Case]) -> dict[str, list[Incident]]:
    """Prints the table and the incidents, and returns them by case."""
    raised = {case["case"]: found for case in cases if (found := scan(bundle, folder / case["case"], case))}
    print_table(
        ("Ordinary cases", "With an incident", "With one above low"),
        [(len(cases), len(raised), sum(map(_is_serious, raised.values())))],
    )
    for name, found in raised.items():
        for incident in found:
            print(f"- `{name}`, {incident.severity} `{incident.kind}`: {incident.summary}")
    return raised


def _is_serious(incidents: list[Incident]) -> bool:
    return any(each.severity != Severity.LOW for each in incidents)


def _is_right(bundle: Bundle, path: Path, case: Case) -> bool:
    if case["expect"] == "count":
        batches = [batch.flows for batch in read_features([str(path)])]
        counts = (
            sum(int(flows[f"{side}{unit}"].sum()) for flows in batches for side in "sd")
            for unit in ("pkts", "bytes")
        )
        return tuple(counts) == (int(case["packets"]), int(case["bytes"]))
    incidents = scan(bundle, path, case)
    if case["expect"] == "none" or len(incidents) != 1:
        return case["expect"] == "none" and not incidents
    (incident,) = incidents
    ends = case["src_ip"] in ("", incident.src_ip) and case["dest_ip"] in ("", incident.dest_ip)
    return ends and incident.kind == case["expect"]


def _named(incident: Incident) -> set[str | None]:
    return {incident.src_ip, incident.dest_ip, *incident.sources, *incident.targets}
