"""The situations from field reports, and the corpus of real attacks and ordinary traffic."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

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


def attacks(data: Path, bundle: Bundle) -> dict[str, list[Incident]]:
    """Prints the table. Returns, for each case, the incidents that count as finding it."""
    found: dict[str, list[Incident]] = defaultdict(list)
    families: dict[str, list[tuple[bool, str]]] = defaultdict(list)
    for case in read_cases(data / "corpus" / "attacks.tsv"):
        addresses = {case["attacker_ip"], case["victim_ip"]} - {""}
        incidents = scan(bundle, data / "corpus" / case["case"], case)
        right = [
            each for each in incidents if each.kind in KINDS[case["family"]] and addresses & _named(each)
        ]
        found[case["case"]] += right
        families[case["family"]].append((bool(right), case["suricata"]))
    families["all"] = [each for results in families.values() for each in results]
    rows = (
        (
            name,
            len(results),
            sum(ours for ours, _ in results),
            *(sum(said == word for _, said in results) for word in ("attack", "notice")),
        )
        for name, results in families.items()
    )
    print_table(("Family", "Attacks", "Redshank", "Suricata", "Suricata's notices"), rows)
    return found


def ordinary(data: Path, bundle: Bundle) -> Iterator[str]:
    """Prints the table, and yields the targets that were missed."""
    cases = read_cases(data / "corpus" / "ordinary.tsv")
    raised = {
        case["case"]: found for case in cases if (found := scan(bundle, data / "corpus" / case["case"], case))
    }
    serious = [name for name, found in raised.items() if any(each.severity != Severity.LOW for each in found)]
    print_table(
        ("Ordinary cases", "With an incident", "With one above low"),
        [(len(cases), len(raised), len(serious))],
    )
    for name, found in raised.items():
        for incident in found:
            print(f"- `{name}`, {incident.severity} `{incident.kind}`: {incident.summary}")
    yield from (f"corpus/{name} has no incident above low" for name in serious)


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
