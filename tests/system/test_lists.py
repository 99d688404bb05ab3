"""A worker reloads a list, and its incidents give a blocklist."""

import time

from redshank.synthetic.packets import pcap
from redshank_core.kafka.overview import read_statuses
from tests.detector.builders import CAMERA, STRANGER, call


def test_a_list_is_reloaded_and_outlives_a_bad_edit(system, tmp_path):
    (listed := tmp_path / "list.txt").write_text("198.51.100.1\n")
    (tmp_path / "call.pcap").write_bytes(pcap(call(int(time.time()) - 600, CAMERA, STRANGER)))
    system.create_topics()
    system.start("extractor")
    system.start("detector", "--intel", listed)

    def note():
        detectors = (
            each
            for each in read_statuses(system.cluster)
            if each.kind == "worker" and each.role == "detector"
        )
        return next((each.notes.get("files_refused", "unchanged") for each in detectors), None)

    system.until(lambda: note() == "unchanged")
    listed.write_text(f"{STRANGER.ip}\n")
    system.until(lambda: note() == "")
    listed.write_text("Too many requests\n")
    system.until(note)
    assert "its last good version stays in force" in " ".join(system.run("status", "--check").stdout.split())
    system.read("hall", tmp_path / "call.pcap")
    system.until(lambda: any(each["kind"] == "intel" for each in system.revisions("hall")))
    assert system.run("alerts", "blocklist").stdout.splitlines()[1:] == [STRANGER.ip]
