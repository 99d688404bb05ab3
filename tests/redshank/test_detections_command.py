"""Listing, tuning and adding detections, as an operator would."""

import json

import pytest

from detector.detections import BUILT_IN
from redshank.synthetic.packets import pcap
from simulation import attacks
from tests.command import redshank
from tests.conftest import ROOT
from tests.detector.builders import CAMERA, CLOUD, LAPTOP, PLUG, START, STRANGER, call, neighbours
from tests.terminals import connect, http

EXAMPLE = ROOT / "examples" / "detection.py"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    packets = attacks.scan(START, PLUG, neighbours(30), [23], rate=0.1, alive=0) + attacks.guessing(
        START, STRANGER, CAMERA
    )
    packets += attacks.flood(START, [STRANGER], LAPTOP, 80, count=300) + call(START, CAMERA, CLOUD, 1883)
    path = tmp_path_factory.mktemp("detections") / "capture.pcap"
    path.write_bytes(pcap(packets + call(START, CAMERA, CLOUD, 443)))
    return path


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def reading_only(protocols):
    source = EXAMPLE.read_text().replace(
        "    def observe(", f"    only_protocols = {protocols}\n\n    def observe("
    )
    return f"from redshank_core.fact_codes import Protocol\n{source}"


def found(capture, *arguments):
    result = redshank("scan", capture, "--format", "json", *arguments)
    assert result.returncode == 0, result.stderr
    return sorted(json.loads(line)["evidence"]["detection"] for line in result.stdout.splitlines())


def test_every_file_is_listed_and_explains_itself():
    listed = [json.loads(line) for line in redshank("detections", "--format", "json").stdout.splitlines()]
    files = {path.stem for path in (ROOT / "detector" / "detections").glob("[!_]*.py")}
    assert [each["name"] for each in listed] == list(BUILT_IN)
    assert set(BUILT_IN) == files
    for each in listed:
        source = (ROOT / "detector" / "detections" / f"{each['name']}.py").read_text()
        assert all(
            part["description"]
            for part in (
                each,
                *each["settings"].values(),
                *each["exceptions"].values(),
                *each["lookalikes"].values(),
            )
        )
        assert [name for name in each["exceptions"] if f"self.{name}" not in source] == []


def test_the_list_has_the_settings_in_force_on_a_segment(write):
    config = write("site.toml", "[detections.scan]\nhosts = 50\n[segments.lab.detections.scan]\nports = 30\n")
    text = redshank("detections", "scan", "--config", config, "--segment", "lab").stdout
    assert "hosts = 50 (default 16)" in text
    assert "ports = 30 (default 16)" in text
    assert "traceroute: " in text


@pytest.mark.parametrize(
    ("settings", "segment", "expected"),
    [
        ("", "lab", ["brute_force", "flood", "scan"]),
        ("[detections.scan]\nenabled = false\n[detections.flood]\nenabled = false", "lab", ["brute_force"]),
        ("[detections.scan]\nhosts = 35\n[detections.brute_force]\ntries = 20", "lab", ["flood"]),
        ("[segments.lab.detections.flood]\nattempts = 1000", "lab", ["brute_force", "scan"]),
        ("[segments.lab.detections.flood]\nattempts = 1000", "Lab", ["brute_force", "scan"]),
        ("[segments.lab.detections.flood]\nattempts = 1000", "hall", ["brute_force", "flood", "scan"]),
        (
            "[detections.scan]\nenabled = false\n[segments.lab.detections.scan]\nenabled = true",
            "lab",
            ["brute_force", "flood", "scan"],
        ),
    ],
)
def test_settings_switch_and_tune(capture, write, settings, segment, expected):
    kinds = found(capture, "--config", write("site.toml", settings), "--segment", segment)
    assert [each for each in kinds if each != "classifier"] == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "[detections.bruteforce]\nenabled = false",
            "unknown detection bruteforce (did you mean brute_force?)",
        ),
        ("[detections.scan]\nhost = 3", "[detections.scan]: unknown setting host (did you mean hosts?)"),
        (
            "[segments.far.detections.scan]\nenable = false",
            "[segments.far.detections.scan]: unknown setting enable",
        ),
        ("[segments.lab.detection.scan]\nenabled = false", "did you mean [segments.lab.detections.NAME]?"),
        ("[detection.scan]\nenabled = false", "did you mean [detections]?"),
        ("[detections]\nscan = false", "keys go under [detections.NAME]"),
        ("[detections.scan]\nhosts = 0", "[detections.scan]: hosts: "),
    ],
)
def test_a_wrong_name_or_key_is_refused(capture, write, settings, message):
    result = redshank("scan", capture, "--config", write("site.toml", settings))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_example_plug_in_finds_clear_text_and_takes_settings(capture, write):
    assert found(capture, "--plugin", EXAMPLE) == ["brute_force", "clear_text", "flood", "scan"]
    config = write("site.toml", f"[detector]\nplugins = ['{EXAMPLE}']\n[detections.clear_text]\nports = [21]")
    assert "clear_text" not in found(capture, "--config", config)
    another = write("another.py", EXAMPLE.read_text().replace("clear_text", "another"))
    assert "another" in found(capture, "--config", config, "--plugin", another)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def broken(:", "SyntaxError"),
        ("import no_such_module", "no_such_module"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("", "no subclass of Detection"),
        (EXAMPLE.read_text().replace('"clear_text"', '"scan"'), "named scan already"),
        (EXAMPLE.read_text().replace("Kind.NEW_BEHAVIOUR", '"gossip"'), "needs a kind"),
        (reading_only("'HTTP'"), "needs a tuple of Protocol"),
        (None, "No such file"),
    ],
    ids=["syntax", "import", "exit", "empty", "name", "kind", "protocols", "missing"],
)
def test_a_plug_in_that_fails_to_load_is_named(capture, write, tmp_path, source, cause):
    path = tmp_path / "mine.py" if source is None else write("mine.py", source)
    result = redshank("scan", capture, "--plugin", path)
    assert (result.returncode, result.stdout) == (2, "")
    assert str(path) in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("flows.outbound", "flows.outbuond"),
        ("Severity.LOW", '"dire"'),
        ("yield self.found(calls, by=", "yield (calls, "),
        ("calls.port))", "calls.port), earlier=3)"),
        ("found(calls,", "found(calls.changed(position=10**6),"),
    ],
    ids=["observe", "describe", "result", "earlier", "foreign flows"],
)
def test_a_plug_in_that_fails_later_is_switched_off_and_the_others_go_on(capture, write, right, wrong):
    path = write("mine.py", EXAMPLE.read_text().replace(right, wrong))
    result = redshank("scan", capture, "--format", "json", "--plugin", path)
    assert result.returncode == 0
    assert f"clear_text of {path} was switched off" in result.stderr
    assert {"brute_force", "flood", "scan"} <= {
        json.loads(line)["kind"] for line in result.stdout.splitlines()
    }


@pytest.mark.parametrize(("protocol", "is_shown"), [("MQTT", True), ("HTTP", False), ("MODBUS", False)])
def test_a_plug_in_is_shown_only_its_protocols(write, tmp_path, protocol, is_shown):
    hello = b"\x10\x0d\0\4MQTT\4\2\0\x3c\0\1a"
    packets = connect(START, CAMERA, CLOUD, 1883).ask(hello).answer(b"\x20\2\0\0").packets
    (tmp_path / "two.pcap").write_bytes(pcap(packets + http(connect(START + 1, PLUG, LAPTOP, 80))))
    path = write("mine.py", reading_only(f"(Protocol.{protocol},)"))
    assert ("clear_text" in found(tmp_path / "two.pcap", "--plugin", path)) == is_shown


def test_a_plug_in_cannot_change_what_the_others_see(capture, write):
    path = write(
        "mine.py",
        EXAMPLE.read_text().replace("calls = flows.where", "flows.views[:] = 0\n        calls = flows.where"),
    )
    assert found(capture, "--plugin", path) == ["brute_force", "flood", "scan"]


def test_a_suppression_names_a_detection_or_a_rule(capture, tmp_path):
    suppress = ("alerts", "suppress", "--until", "never", "--file", tmp_path / "feedback.jsonl")
    refused = redshank(*suppress, "--rule", "packet_floods")
    assert (refused.returncode, "did you mean packet_flood?" in refused.stderr) == (2, True)
    assert redshank(*suppress, "--rule", "packet_flood").returncode == 0
    assert redshank(*suppress, "--detection", "Brute-Force").returncode == 0
    assert found(capture, "--feedback", tmp_path / "feedback.jsonl") == ["scan"]
