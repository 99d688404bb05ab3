"""Policies, MUD profiles and the device list are on Kafka what they are for a file."""

import json

from tests.command import redshank
from tests.detector.policy.scene import BROKEN, UNUSED, rules_broken, write_scene
from tests.system.system import scan


def devices(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_breaches_warnings_and_devices_are_those_of_a_file(system, tmp_path):
    capture, flags = write_scene(tmp_path)
    system.create_topics()
    system.start("extractor")
    detector = system.start("detector", *flags)
    system.read("default", capture)
    system.agrees_with_scan("default", capture, *flags)
    assert rules_broken(scan("default", capture, *flags)[0]) == BROKEN
    assert UNUSED in detector.events("not everything could be judged")[0]["reasons"][0]
    expected, brokers = (
        devices(redshank("devices", capture, "--format=json")),
        system.cluster.connection.settings.brokers[0],
    )
    assert len(expected) > 3
    assert devices(system.run("devices", "--brokers", brokers, "--format=json")) == expected
