"""Workers tune detections and load plug-ins as `scan` does."""

from tests.conftest import ROOT

EXAMPLE = (ROOT / "examples" / "detection.py").read_text()


def test_a_worker_follows_each_segments_settings_and_outlives_a_plug_in(system, traffic, tmp_path):
    (tmp_path / "works.py").write_text(EXAMPLE)
    (tmp_path / "fails.py").write_text(
        EXAMPLE.replace("clear_text", "typo").replace(".outbound", ".outbuond")
    )
    (tmp_path / "site.toml").write_text(
        "[detections.clear_text]\nports = [443]\n"
        "[segments.lab.detections.flood]\nenabled = false\n"
        "[segments.lab.detections.classifier]\nenabled = false\n"
        "[segments.lab.detections.clear_text]\nenabled = false\n"
    )
    system.create_topics()
    system.start("extractor")
    plugins = ("--plugin", tmp_path / "works.py", "--plugin", tmp_path / "fails.py")
    system.start("detector", "--config", tmp_path / "site.toml", *plugins)
    for segment in ("hall", "lab"):
        system.read(segment, traffic.short)

    def found(segment):
        return {
            each["evidence"]["detection"] for each in system.revisions(segment) if each["status"] == "closed"
        }

    system.until(lambda: found("hall") == {"scan", "flood", "clear_text"} and "scan" in found("lab"))
    assert {each["evidence"]["detection"] for each in system.revisions("lab")} == {"scan"}
    system.until(lambda: (status := system.segment("hall")) and status.failed_detections)
    check = system.run("status", "--check")
    assert check.returncode == 1
    assert f"the detection typo of {tmp_path / 'fails.py'} was switched off" in " ".join(check.stdout.split())
