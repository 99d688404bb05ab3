"""From `redshank watch` to Kafka."""

from redshank.synthetic.example import SECONDS, START, example_packets
from redshank.synthetic.packets import pcap
from redshank_core.feedback.topic import read_feedback
from redshank_core.kafka.status import DevicesStatus
from tests.system.system import scan


def test_baselines_and_feedback_are_carried_over(system, traffic, tmp_path):
    state = ("--state-dir", tmp_path / "watch")
    assert system.run("watch", "--read", traffic.short, "--segment", "home", *state).returncode == 0
    assert system.run("alerts", "suppress", "--kind", "flood", *state).returncode == 0
    system.create_topics(2)
    assert "Saved the baselines of segment home" in system.run("watch", "migrate", *state).stderr
    assert "Kafka has state for it already" in system.run("watch", "migrate", *state).stderr
    assert len(read_feedback(system.cluster)) == 1

    later = tmp_path / "later.pcap"
    later.write_bytes(pcap(example_packets(START + SECONDS)))
    system.start_workers()
    system.read("home", later)
    _, flows = scan("home", traffic.short)
    system.until(lambda: system.scored("home") == 2 * flows and system.segment("home").packet_time is None)
    assert {each["kind"] for each in system.revisions("home")} == {"scan"}
    (devices,) = [each for each in system.statuses() if isinstance(each, DevicesStatus)]
    # Longer than Kafka's own sensor has watched.
    assert max(each["hours_watched"] for each in devices.profiles) > 1.5 * SECONDS / 3600
