"""A policy and a MUD profile, and a way to judge packets by them."""

import json

from tests.detector.builders import detect, new_detector

POLICY = """\
timezone = "Europe/Oslo"

[[rule]]
name = "Only the panel talks to the PLCs"
from = ["0.0.0.0/0"]
to = ["192.168.1.48/31", "192.168.1.50"]
allow = [
  { from = ["192.168.1.51"], ports = [502], operations = ["read"] },
  { from = ["192.168.1.51"], ports = ["tcp/502"], operations = ["write"], hours = "Mon-Fri 08:00-16:00" },
]
severity = "high"

[[rule]]
name = "Cameras call their maker"
from = ["192.168.1.40"]
to = ["outside"]
allow = [{ names = ["vendor.example"], ports = [80, "8000-8100"] }]
"""


def ace(direction, name=None, port=None, began="from-device", action="accept", **matches):
    """`port` is the server's."""
    side = "dst" if direction == "from" else "src"
    if name:
        matches["ipv4"] = {f"ietf-acldns:{side}-dnsname": name, "protocol": 6}
    if port:
        key = "destination-port" if began.startswith(direction) else "source-port"
        matches["tcp"] = {"ietf-mud:direction-initiated": began, key: {"operator": "eq", "port": port}}
    if "mud" in matches:
        matches["ietf-mud:mud"] = matches.pop("mud")
    return {"matches": matches, "actions": {"forwarding": action}}


def profile(outgoing, incoming=(), container="acls"):
    lists = {"from": outgoing, "to": incoming}
    mud = {"mud-version": 1, "mud-url": "https://mud.vendor.example/cam", "systeminfo": "Porch camera"}
    mud |= {f"{name}-device-policy": {"access-lists": {"access-list": [{"name": name}]}} for name in lists}
    acls = [
        {
            "name": name,
            "type": "ipv4-acl-type",
            "aces": {"ace": [{"name": f"{name}-{n}"} | each for n, each in enumerate(aces)]},
        }
        for name, aces in lists.items()
    ]
    return json.dumps({"ietf-mud:mud": mud, f"ietf-access-control-list:{container}": {"acl": acls}}, indent=1)


LOCAL = {"local-networks": [None]}
PROFILE = profile(
    [ace("from", "api.vendor.example", 80), ace("from", port=554, began="to-device", mud=LOCAL)],
    [ace("to", "api.vendor.example", 80), ace("to", port=554, began="to-device", mud=LOCAL)],
)


def detector_with(folder, policy=None, *profiles, devices=""):
    """`devices` are stated for the first profile."""
    (folder / "policy.toml").write_text(policy or "")
    for number, text in enumerate(profiles):
        (folder / f"{number}.json").write_text(text)
    mud = [f"{folder}/{n}.json" + f"={devices}" * bool(devices and n == 0) for n in range(len(profiles))]
    return new_detector(policy=[folder / "policy.toml"] if policy else [], mud=mud)


def breaches(packets, detector):
    ordered = sorted(packets, key=lambda packet: packet.time) if isinstance(packets, list) else packets
    return [each for each in detect(ordered, detector) if each.kind == "policy"]
