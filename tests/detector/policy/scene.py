"""A capture that breaks a policy and a MUD profile, for the shells that must agree with `scan` on it."""

from redshank.synthetic.packets import pcap
from tests.detector.builders import CAMERA, LAPTOP, STRANGER
from tests.detector.controllers import PANEL, POLL, visit
from tests.detector.policy.samples import POLICY, PROFILE, ace, profile
from tests.detector.policy.traffic import fetch

BROKEN = [(CAMERA.ip, "mud_profile"), (CAMERA.ip, "operator_rule"), (LAPTOP.ip, "operator_rule")]
UNUSED = "unused.json applied to no device"


def write_scene(folder):
    """The capture, and the flags. The first profile is tied by the camera's call, and the other to nobody."""
    packets = visit(0, PANEL, POLL) + fetch(1, "api.vendor.example") + visit(200, LAPTOP, POLL)
    packets += fetch(300, "evil.example", server=STRANGER)
    # Long enough for the warning that a live input gets.
    packets += fetch(4000, "api.vendor.example") + fetch(4300, "api.vendor.example")
    (folder / "scene.pcap").write_bytes(pcap(packets))
    (folder / "policy.toml").write_text(POLICY)
    (folder / "camera.json").write_text(PROFILE)
    (folder / "unused.json").write_text(profile([ace("from", "api.other.example", 443)]))
    profiles = ("--mud", folder / "camera.json", "--mud", folder / "unused.json")
    return folder / "scene.pcap", ("--policy", folder / "policy.toml", *profiles)


def rules_broken(incidents):
    return sorted((each["src_ip"], each["evidence"]["rule"]) for each in incidents.values())
