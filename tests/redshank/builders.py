from datetime import UTC, datetime, timedelta

from redshank.output.events import HealthEvent
from redshank.synthetic.example import CAMERA, example_packets
from redshank.synthetic.packets import BROADCAST, Host, Packet, dhcp, pcap, udp_frame
from redshank_core.incident import Incident

START = datetime(2026, 1, 1, 12, tzinfo=UTC)
HOSTILE = "</script><img src onerror=f()>"


def incident(name="a", second=0, evidence=None, **fields):
    began = START + timedelta(seconds=second)
    flow = {
        "start": began,
        "src_ip": "192.168.1.40",
        "src_port": 40000,
        "dest_ip": "192.168.1.10",
        "dest_port": 23,
    }
    flow |= {"proto": "tcp", "packets": 2, "bytes": 120, "community_id": "1:LQU9qZlK+B5F3KDmev6m5PMibrg="}
    usual = {
        "id": name,
        "status": "open",
        "revision": 1,
        "kind": "scan",
        "category": "Reconnaissance",
        "severity": "high",
        "confidence": 0.9,
        "segment": "hall",
        "src_ip": "192.168.1.40",
        "dest_ip": "192.168.1.10",
        "src_verified": True,
        "device": {"ip": "192.168.1.40", "mac": "02:00:c0:a8:01:28", "vlan": 10, "name": "camera"},
        "first_seen": began,
        "last_seen": began + timedelta(seconds=12),
        "flow_count": 253,
        "summary": f"Incident {name}.",
        "evidence": {
            "layers": ["windows"],
            "rule": "scan",
            "proto": "tcp",
            "dest_port": 23,
            "observations": [{"name": "hosts", "observed": 253, "usual": 4}],
            "sample_flows": [flow],
            "technique": {"id": "T1046", "name": "Network Service Discovery"},
        }
        | (evidence or {}),
        "model_version": "field-0123456789abcdef",
    }
    return Incident.model_validate(usual | fields)


def health_event(**fields):
    usual = {
        "id": "h",
        "status": "open",
        "problem": "silent",
        "severity": "high",
        "segment": "hall",
        "time": START,
    }
    return HealthEvent(**usual | {"subject": "sensor pi on hall", "summary": "not heard for 40 s"} | fields)


def hostile_capture(path):
    """The example, in which the camera gives itself a name that would be markup."""
    asking = Host("0.0.0.0", CAMERA.hardware.hex())
    renaming = udp_frame(asking, 68, BROADCAST, 67, dhcp(CAMERA, name=HOSTILE.encode()))
    packets = example_packets()
    path.write_bytes(pcap(sorted([*packets, Packet(packets[0].time + 10, renaming)])))
    return path
