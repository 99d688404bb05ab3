"""Reads a maker's MUD profile (RFC 8520) as two rules: what the device may call, and who may call it."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detector.context import ports
from detector.context.domains import registered_domains
from detector.policy.acl import default_entries, members, read_ace
from detector.policy.rules import PORTS, Entry, Hosts, Profile, Rule, Signs, Span
from detector.policy.values import lies_in, read_hosts, read_text, shown
from redshank_core.addresses import GROUP_ADDRESSES, PRIVATE_NETWORKS, Networks
from redshank_core.errors import InputError
from redshank_core.phrases import printable

MAX_ENTRIES = 10_000
HOW_TO_STATE = "state its devices as in --mud {}=192.168.1.40"
_MAC = re.compile("(?i)[0-9a-f]{2}([:-][0-9a-f]{2}){5}")
# A wider range, or more ports, could be anybody's.
_TELLING_HOSTS, _TELLING_PORTS = 1 << 16, 16
_NAMES_SHOWN = 3


def split_devices(setting: Path) -> tuple[Path, tuple[str, ...]]:
    """The file and the devices of FILE=DEVICE,DEVICE."""
    file, equals, devices = str(setting).rpartition("=")
    if not equals or setting.exists() or devices.lower().endswith(".json"):
        return setting, ()
    return Path(file), tuple(devices.replace(",", " ").split())


def read_profile(path: Path, devices: Sequence[str] = ()) -> Profile:
    return parse_profile(read_text(path), path, devices)


def parse_profile(text: str, path: Path, devices: Sequence[str] = ()) -> Profile:
    gaps: set[str] = set()
    try:
        document = members(
            json.loads(text, parse_float=lambda each: each.removesuffix(".0")), "a MUD profile"
        )
        if "mud" not in document:
            raise ValueError('it has no "ietf-mud:mud", so it is no MUD profile')
        mud = members(document["mud"], "ietf-mud:mud")
        if str(mud.get("mud-version", 1)) != "1":
            raise ValueError(f"mud-version is {shown(mud['mud-version'])}, and only 1 is known")
        # Drafts of RFC 8519 called them access-lists, and so do many profiles.
        listed = _items(document.get("acls", document.get("access-lists", {})), "acl")
        acls = {str(acl.get("name")): acl for acl in listed}
        outgoing, incoming = (
            _entries(mud.get(f"{direction}-policy", {}), acls, direction, gaps, text, path)
            for direction in ("from-device", "to-device")
        )
        macs = tuple(int(re.sub("[:-]", "", each), 16) for each in devices if _MAC.fullmatch(each))
        hosts = tuple(read_hosts(each) for each in devices if not _MAC.fullmatch(each))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: is not JSON: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error

    signs = Signs() if devices else _signs(outgoing, incoming, str(mud.get("mud-url")))
    if not devices and signs == Signs():
        raise InputError(f"{path}: nothing in it tells its devices from others; {HOW_TO_STATE.format(path)}")
    notes = [] if devices else [f"{path} applies to {_explain(signs)}, or {HOW_TO_STATE.format(path)}."]
    if gaps:
        notes.append(f"{path}: not enforced: {'; '.join(sorted(gaps))}.")
    product = printable(" ".join(str(mud.get("systeminfo") or mud.get("model-name") or "").split())[:60])
    name = f"{product} ({printable(path.name)})" if product else printable(path.name)
    names = _names(outgoing)
    rules = (
        Rule(name, (*entries, *default_entries(names, outgoing=entries is outgoing)))
        for entries in (outgoing, incoming)
    )
    return Profile(str(path), next(rules), next(rules), hosts, macs, signs, tuple(notes))


def _items(node: Any, key: str) -> list[dict[str, Any]]:
    items = members(node, f"what holds {key}").get(key, [])
    if not isinstance(items, list) or len(items) > MAX_ENTRIES:
        raise ValueError(f"{key} must be a list of at most {MAX_ENTRIES:,} objects")
    return [members(each, f"each {key}") for each in items]


def _entries(
    policy: Any, acls: dict[str, dict[str, Any]], direction: str, gaps: set[str], text: str, path: Path
) -> list[Entry]:
    entries = []
    references = _items(members(policy, f"{direction}-policy").get("access-lists", {}), "access-list")
    for name in dict.fromkeys(str(each.get("name")) for each in references):
        if name not in acls:
            raise InputError(f"{path}, line {_line_of(text, name)}: there is no access list {shown(name)}")
        acl_type = str(acls[name].get("type")).rpartition(":")[2]
        for ace in _items(acls[name].get("aces", {}), "ace"):
            try:
                entries.append(read_ace(ace, acl_type, direction, gaps))
            except ValueError as error:
                line = _line_of(text, name, str(ace.get("name")))
                raise InputError(f"{path}, line {line}: entry {shown(ace.get('name'))}: {error}") from error
    return [each for each in entries if each]


def _line_of(text: str, *names: str) -> int:
    at = 0
    for name in names:
        at = max(text.find(json.dumps(name, ensure_ascii=False), at), at)
    return text.count("\n", 0, at) + 1


def _signs(outgoing: list[Entry], incoming: list[Entry], url: str) -> Signs:
    """The maker's own servers if it has any, else its other outside ones, else what it does at home."""
    calls = [each for each in outgoing if each.allows and not _is_housekeeping(each.services)]
    names = _names(calls)
    maker = re.search("//([a-z0-9.-]{1,253})", url.lower())
    domains = registered_domains(np.array([maker[1] if maker else "", *(n.lstrip(".") for n in names)], "S"))
    own = tuple(name for name, domain in zip(names, domains[1:], strict=True) if domain == domains[0])
    hosts = [hosts for each in calls for hosts in each.receivers if _is_telling(hosts)]
    private = Networks(PRIVATE_NETWORKS)
    if (outside := tuple(each for each in hosts if not lies_in(each, private))) or names:
        return Signs(own or names, outside)
    called, served = (
        tuple(span for each in entries if each.allows for span in each.services if _is_service(span))
        for entries in (calls, incoming)
    )
    return Signs(hosts=tuple(hosts), called=called, served=served)


def _names(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in entries if each.allows for name in each.names))


def _is_telling(hosts: Hosts) -> bool:
    return hosts.end - hosts.first <= _TELLING_HOSTS and not lies_in(hosts, GROUP_ADDRESSES)


def _is_service(span: Span) -> bool:
    return span[1] - span[0] <= _TELLING_PORTS and not _is_housekeeping([span])


def _is_housekeeping(services: Iterable[Span]) -> bool:
    return all(
        end - first == 1 and ports.ROLES[first % PORTS] & ports.HOUSEKEEPING for first, end in services
    )


def _explain(signs: Signs) -> str:
    if signs.called or signs.served:
        return "the devices that use its ports with a neighbour"
    names = [name.lstrip(".") for name in signs.names[:_NAMES_SHOWN]]
    others = len(signs.names) > _NAMES_SHOWN or signs.hosts
    rest = ["another of its servers" if names else "one of its servers"] if others else []
    return f"the devices that call {' or '.join([*names, *rest])}"
