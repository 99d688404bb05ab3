"""Reads version 1 of a segment's state, which release 0.1.0 wrote into baselines and snapshots.

All that was learnt, accepted or told is carried over. The counts of the last minutes start afresh, as those
of any changed detection do: version 1 kept them under keys that say nothing of what they counted.
"""

from typing import Any

import numpy as np

from detector.context.directory import ENTRY_LIFE
from detector.context.exclusions import ACCEPTED_LIFE
from detector.context.profile import SERVICES
from detector.context.site import Site
from detector.detections import classifier
from detector.engine.counter import key
from detector.engine.tally import EXACT_COUNT, estimate
from detector.flow_layout import DAY, VIEW, Standing
from detector.incidents.case import Case
from detector.incidents.evidence import sample_flows
from detector.incidents.ledger import Ledger
from detector.incidents.version_1 import former_name
from detector.roster import Roster
from redshank_core.flows import FLOW
from redshank_core.incident import Layer
from redshank_core.record_arrays import convert_records
from redshank_core.state import State
from redshank_core.vocabulary import Proto

# By their numbers in version 1: the detection, and its rule.
_RULES = dict(
    enumerate(
        (
            ("scan", "scan"),
            *(("flood", rule) for rule in ("packet_flood", "reflection", "connection_flood")),
            ("brute_force", "guessing"),
            *(
                (name, name)
                for name in ("arp_spoof", "new_service", "new_neighbour", "beacon", "held_channel")
            ),
            *((name, name) for name in ("command_channel", "odd_channel", "upload", "classifier")),
        ),
        1,
    )
)
_BEACON = 9


def restore_version_1(state: State, site: Site, roster: Roster, ledger: Ledger) -> None:
    (segment,) = state["segment"]
    now, offset = int(segment["clock"]), int(segment["offset"])
    second = now - offset
    running = bool(segment["running"])
    site.clock.restore(
        {"now": now, "second": second if running else None, "ended_at": second if now else None}
    )
    tables = {name: table["rows"] for name, table in state["tables"].items() if table["rows"] is not None}
    detections: dict[str, Any] = roster.detections
    if "hosts" in tables:
        _restore_hosts(tables["hosts"], site, now)
    if "bindings" in tables:
        _restore_bindings(tables["bindings"], tables.get("hosts"), site, now)
    if "profiles" in tables:
        _restore_profiles(tables["profiles"], site, now)
        _restore_habits(tables["profiles"], detections["beacon"], now)
        _restore_channels(tables["profiles"], detections, now)
    _restore_calibration(segment, tables.get("excuses"), detections["classifier"], now)
    if "grants" in tables:
        _restore_grants(tables["grants"], site, ledger, now)
    ledger.made, ledger.second = int(segment["findings_made"]), (second - 1) * running
    told = dict(state["told"])
    for row in tables.get("findings", ()):
        ledger.add(_case(row, told.get(int(row["key"]), {}), roster, offset))
    for claim in tables.get("claims", ()):
        lasts = int(claim["expires"] - claim["seen"])
        ledger.links.set(
            former_name(int(claim["key"])), int(claim["finding"]), lasts, int(claim["seen"]) - offset
        )


def _kept(rows: np.ndarray, *names: str) -> dict[str, np.ndarray]:
    return {name: rows[name] for name in ("born", "seen", "expires", *names)}


def _restore_hosts(hosts: np.ndarray, site: Site, now: int) -> None:
    fields = _kept(
        hosts, "mac", "hi", "lo", "address", "address6", "vlan", "moves", "moved", "shared", "confirmed"
    )
    site.tables["hosts"].put(hosts["key"], now, heard=hosts["seen"], **fields)
    named = hosts[hosts["name"][:, 0].astype(bool) | ((hosts["mac"] != 0) & (hosts["lo"] != 0))]
    fields = _kept(named, "name", "hi", "lo") | {"expires": named["seen"] + ENTRY_LIFE}
    site.directory.table.put(named["key"], now, **fields)


def _restore_bindings(bindings: np.ndarray, hosts: np.ndarray | None, site: Site, now: int) -> None:
    macs = bindings["owner"]["mac"]
    vlan_of = {} if hosts is None else dict(zip(hosts["key"].tolist(), hosts["vlan"].tolist(), strict=True))
    vlans = np.array([vlan_of.get(mac, 0) for mac in macs.tolist()])
    keys = np.where(vlans != 0, key(bindings["key"], vlans), bindings["key"])
    heard = np.where(bindings["owner"]["last"] > 0, bindings["owner"]["last"], bindings["seen"])
    site.tables["bindings"].put(keys, now, mac=macs, heard=heard, **_kept(bindings))
    leased = bindings[bindings["leased"]]
    site.tables["leases"].put(leased["key"], now, mac=leased["owner"]["mac"], **_kept(leased))


def _restore_profiles(profiles: np.ndarray, site: Site, now: int) -> None:
    table, former = site.tables["profiles"], profiles["services"]
    services = np.zeros((len(profiles), SERVICES), table.rows.dtype["services"].base)
    services["code"], services["at"], services["holds"] = former["code"], former["at"], 1000 * former["held"]
    services["since"] = profiles["born"][:, np.newaxis]
    # A retracted acceptance left a gap, and the services now end at the first one.
    services[services["code"] == 0] = 0
    services = np.take_along_axis(services, np.argsort(services["code"] == 0, axis=1, kind="stable"), axis=1)
    same = ("peers", "targets", "generation", "day", "peer_count", "first_targets", "hours", "hours_today")
    fields = _kept(profiles, *same, "volume", "volume_at", "peak", "varied", "restarted")
    more = {"admin_ports": profiles["doors"], "todays_peak": profiles["day_peak"], "dates": profiles["day"]}
    table.put(profiles["key"], now, services=services, **fields, **more)


def _restore_habits(profiles: np.ndarray, beacon: Any, now: int) -> None:
    services, channels = profiles["services"], profiles["channels"]
    devices, places = np.nonzero(services["code"])
    used = services[devices, places]
    keys = key(profiles["key"][devices], used["code"])
    times = {"first": profiles["born"][devices], "last": used["at"], "expires": profiles["expires"][devices]}
    beacon.habits.table.put(keys, now, count=1, bits=used["rhythms"], **times)
    # The service's usual rate of calls is that of its channels that were still calling.
    own = channels[devices]
    calling = (own["service"] == used["code"][:, np.newaxis]) & (own["rule"] == 0) & (own["gaps"] > 0)
    calling &= own["last"] > used["at"][:, np.newaxis] - 2 * own["period"]
    rate = (calling / np.maximum(own["period"], 1)).sum(axis=1)
    beacon.recent_calls.table.put(
        keys, now, level=rate * DAY, at=now, since=now - 30 * DAY, flows=1, expires=now + 6 * DAY
    )


def _restore_channels(profiles: np.ndarray, detections: dict[str, Any], now: int) -> None:
    devices, places = np.nonzero(profiles["channels"]["flows"])
    channels = profiles["channels"][devices, places]
    keys = key(channels["key"], profiles["key"][devices])
    same = (
        "first_ns",
        "first",
        "last",
        "beat",
        "period",
        "jitter",
        "held",
        "bytes",
        "flows",
        "failures",
        "gaps",
    )
    tcp = channels["service"] >> 16 & 0xFFF == Proto.TCP + 1
    chosen = {"beacon": channels["flows"] > 0, "held_channel": tcp & channels["novel"]}
    for name, rows in (chosen | {"command_channel": tcp, "odd_channel": tcp & channels["early"]}).items():
        counter, own = detections[name].channels, channels[rows]
        expires = own["last"].astype(np.int64) + counter.seconds
        counter.table.put(
            keys[rows], now, calls=own["attempts"], expires=expires, **{each: own[each] for each in same}
        )
    marks = (
        (detections["beacon"].beacons, channels["rule"] == _BEACON),
        (detections["odd_channel"].named, channels["named"]),
    )
    for history, rows in marks:
        last = channels["last"][rows]
        history.table.put(
            keys[rows], now, count=1, first=last, last=last, expires=last.astype(np.int64) + history.seconds
        )


def _restore_calibration(segment: np.void, excuses: np.ndarray | None, detection: Any, now: int) -> None:
    if not segment["scored"]:
        return
    kept = {"at": now, "since": segment["scored_since"], "flows": 1, "expires": now + 6 * classifier.MEMORY}
    detection.scored.table.put(np.zeros(1, np.int64), now, level=segment["scored"], **kept)
    # Its bins were four to each tenfold drop in doubt.
    bins = np.round(-4 * np.log10(1 - np.array(classifier.TIERS))).astype(int)
    shares = np.cumsum(segment["scores"][::-1])[::-1][bins] / max(segment["scores"].sum(), 1)
    detection.common.table.put(np.arange(len(bins)), now, level=shares * segment["scored"], **kept)
    if excuses is not None:
        fields = {"current": excuses["spells"], "began": now, "since": excuses["born"]}
        detection.spells.table.put(excuses["key"], now, **_kept(excuses), **fields)


def _restore_grants(grants: np.ndarray, site: Site, ledger: Ledger, now: int) -> None:
    for grant in grants:
        ledger.acceptances.grant([former_name(int(grant["key"]))], int(grant["finding"]))
    own = grants[grants["service"] != 0]
    fields = {
        "accepted": own["finding"],
        "device": own["device"],
        "service": own["service"],
        "starts": now,
        "first": now,
    }
    site.exclusions.table.put(key(own["device"], own["service"]), now, expires=now + ACCEPTED_LIFE, **fields)


def _case(row: np.void, told: State, roster: Roster, offset: int) -> Case:
    name, rule = _RULES[int(row["rule"])]
    detection, samples = roster.detections[name], row["samples"][: row["sampled"]]
    times = (int(row["born"]) - offset, int(row["due"]) - offset, int(row["idle"]))
    case = Case(int(row["key"]), name, rule, detection.kind, detection.layer is Layer.BASELINES, *times)
    case.id, case.revision, case.told_flows = (
        told.get("id", ""),
        told.get("revision", 0),
        told.get("flows", 0),
    )
    case.overflow, case.accepted = bool(row["overflow"]), int(row["accepted"])
    case.vlan, case.family = int(samples["vlan"][0]), int(samples["family"][0])
    case.samples = sample_flows(convert_records(samples, FLOW))
    case.features = [value if np.isfinite(value) else None for value in row["features"].tolist()]
    _restore_parties(case, row)
    totals, rows = case.totals[0], max(int(row["categories"].sum()), 1)
    for field in (
        "flows",
        "packets",
        "bytes",
        "first_ns",
        "last_ns",
        "proto",
        "categories",
        "surest",
        "talked",
    ):
        totals[field] = row[field]
    totals["rows"], totals["opened"], totals["seen"] = rows, row["flows"], row["seen"] - offset
    totals["carrier"], totals["crowd"] = row["sender_mac"], row["many_senders"]
    totals["millionths"] = row["probability_sum"] * 1e6
    measure = "uploaded" if name == "upload" else "period"
    case.notes = {
        measure: float(row["observed"]),
        "usual": float(row["usual"]),
        "usual_peers": int(row["usual_peers"]),
    }
    case.notes |= {"routine": rows * bool(row["routine"]), "off_hours": int(row["off_hours"]), "sure": rows}
    case.grown = case.is_change and name not in ("new_service", "new_neighbour")
    return case


def _restore_parties(case: Case, row: np.void) -> None:
    """Version 1 kept the leader of each side, its margin, and of the rest only their number."""
    view = np.zeros(1, VIEW)
    view["standing"], view["flows"], view["proven"] = Standing.TRAIL, 1, row["verified"]
    for side in ("sender", "receiver"):
        tally = row[f"{side}s"]
        view[f"{side}_hi"], view[f"{side}_lo"], view[f"{side}_device"] = (
            tally["hi"],
            tally["lo"],
            tally["mac"],
        )
        view[side], view[f"{side}_home"] = (
            key(view[f"{side}_hi"] + case.family, view[f"{side}_lo"]),
            row[f"{side}_home"],
        )
    if case.detection == "arp_spoof":
        view["sender"] = row["senders"]["mac"]
    view["service"] = row["services"]["leader"]
    case.add(view, np.zeros(1, np.int64))
    for number, name in enumerate(("senders", "receivers", "services")):
        former, tally = row[name], case.totals["tallies"][0, number]
        case.entries[number, 0]["flows"], tally["total"] = (
            (former["total"] + former["votes"]) // 2,
            former["total"],
        )
        if former["votes"] < former["total"] * 0.2:
            case.entries[number, 0]["flows"] = max(former["total"] // max(former["distinct"], 1), 1)
        exact = former["distinct"] <= EXACT_COUNT
        tally["at_least"] = former["distinct"] if exact else estimate(former["registers"])
