import tomllib

import pytest

from detector.policy.draft import Draft
from redshank.synthetic.conversations import datagrams, ping
from redshank.synthetic.packets import Host
from redshank_core.errors import InputError
from simulation.metering import metered
from tests.detector.builders import CAMERA, HOME, LAPTOP, PLUG, START, STRANGER, joined, outside, unanswered
from tests.detector.controllers import PANEL, PLC, POLL, WRITE, visit
from tests.detector.policy.samples import breaches, detector_with
from tests.detector.policy.traffic import fetch, lookup, midstream

PLANT = visit(0, PANEL, POLL) + lookup(1, "api.vendor.example") + fetch(2, "api.vendor.example")


def drafted(packets):
    draft = Draft()
    draft.add("lab", HOME, metered(sorted(packets)).flows)
    return draft.text()


def test_each_device_gets_what_it_did():
    rules = tomllib.loads(drafted(PLANT))["rule"]
    assert [(each["from"], each["allow"]) for each in rules[2:]] == [
        (
            [CAMERA.ip],
            [
                {"names": ["api.vendor.example"], "ports": ["tcp/80"]},
                {"to": ["192.168.1.1"], "ports": ["udp/53"]},
            ],
        ),
        ([PANEL.ip], [{"to": [PLC.ip], "ports": ["tcp/502"], "operations": ["read"]}]),
    ]


def test_the_same_traffic_breaks_nothing(tmp_path):
    names = (
        'a"b.example',
        "com",
        "x..y",
        "bücher.example",
        "*.z.example",
        *(f"{n}.cdn.example" for n in "abc"),
    )
    packets = joined(
        [
            PLANT,
            *(fetch(10 + n, name) for n, name in enumerate(names)),
            *(unanswered(START + port, LAPTOP, PLC, port * 300) for port in range(1, 200)),
            *(unanswered(START + n, outside(f"45.0.0.{n}"), CAMERA, 23) for n in range(1, 100)),
            *(ping(START + n, PLUG, outside(f"46.0.0.{n}")) for n in range(1, 100)),
            midstream(3, STRANGER, 50_000, PLUG, 50_001),
            midstream(4, PLC, 502, PLUG, 50_002),
            datagrams(START + 5, Host("fd00::1"), 5000, Host("fd00::2"), 5000, b"hello"),
        ]
    )
    text = drafted(packets)
    assert breaches(packets, detector_with(tmp_path, text)) == []
    assert '"cdn.example"' in text
    assert '"com"' not in text


@pytest.mark.parametrize(
    "news",
    [
        visit(9, PANEL, WRITE),
        visit(9, LAPTOP, POLL),
        visit(9, STRANGER, POLL),
        fetch(9, "evil.example"),
        fetch(9, "api.vendor.example", PLC),
    ],
)
def test_anything_else_breaks_one_rule(tmp_path, news):
    assert len(breaches(PLANT + news, detector_with(tmp_path, drafted(PLANT)))) == 1


def test_traffic_without_our_devices():
    with pytest.raises(InputError, match="--home-net"):
        drafted(fetch(0, "a.example", STRANGER))
