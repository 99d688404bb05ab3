"""A segment of two hosts in network namespaces of their own, with no route out. It needs no privilege."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from redshank_core.kafka.batches import decode_flows
from redshank_core.kafka.topics import Topic
from redshank_core.vocabulary import Proto

CLIENT, SERVER = "10.77.0.1", "10.77.0.2"
TOOLS = ("unshare", "nsenter", "ip", "dumpcap", "mosquitto", "mosquitto_pub")
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_CONNECT = """
import socket, sys
for port in range(int(sys.argv[2]), int(sys.argv[3])):
    with socket.socket() as probe:
        probe.settimeout(5)
        probe.connect_ex((sys.argv[1], port))
"""
_DATAGRAMS = """
import socket, sys
with socket.socket(type=socket.SOCK_DGRAM) as sender:
    for _ in range(int(sys.argv[2])):
        sender.sendto(bytes(1400), (sys.argv[1], 9))
"""


class Network:
    def __init__(self, system, name):
        if missing := [tool for tool in TOOLS if not shutil.which(tool, path=_PATH)]:
            pytest.skip(f"live capture tests need {', '.join(missing)}")
        if subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
            pytest.skip("live capture tests need user namespaces")
        self._system, self.name = system, name
        self._environment = os.environ | {"PATH": _PATH}
        self.client = self._host(["unshare", "-rn"])
        self.server = self._host([*self._inside(self.client), "unshare", "-n"])
        self.run(
            self.client,
            "ip",
            "link",
            "add",
            "name",
            "eth0",
            "type",
            "veth",
            "peer",
            "name",
            "eth0",
            "netns",
            self.server,
        )
        for host, address in ((self.client, CLIENT), (self.server, SERVER)):
            # No IPv6 chatter, so that the segment is silent when the test is.
            self.run(host, "ip", "link", "set", "eth0", "addrgenmode", "none")
            self.run(host, "ip", "address", "add", f"{address}/24", "dev", "eth0")
            self.run(host, "ip", "link", "set", "eth0", "up")

    def run(self, host, *command):
        subprocess.run([*self._inside(host), *map(str, command)], env=self._environment, check=True)

    def start_sensor(self, *arguments, **options):
        """The sensor stays where the broker is, and the real dumpcap runs inside the segment."""
        folder = self._system.folder / f"{self.name}-bin"
        folder.mkdir(exist_ok=True)
        (folder / "dumpcap").write_text(
            f'#!/bin/sh\nexec {" ".join(self._inside(self.server))} {shutil.which("dumpcap")} "$@"\n'
        )
        (folder / "dumpcap").chmod(0o755)
        environment = self._system.environment() | {"PATH": f"{folder}:{_PATH}"}
        return self._system.start(
            "sensor", "--interface", "eth0", "--segment", self.name, *arguments, env=environment, **options
        )

    def start_capturing_sensor(self, *arguments):
        sensor = self.start_sensor(*arguments)
        self._system.until(lambda: sensor.events("started"))
        return sensor

    def start_mqtt(self):
        config = self._system.folder / f"{self.name}.conf"
        config.write_text(f"listener 1883 {SERVER}\nallow_anonymous true\nuser root\n")
        program = self._inside(self.server)
        mqtt = self._system.start("mosquitto", "-c", config, program=program, env=self._environment)
        self._system.until(lambda: "running" in mqtt.log.read_text())

    def publish(self, message):
        self.run(self.client, "mosquitto_pub", "-h", SERVER, "-t", "house/temperature", "-m", message)

    def connect_to(self, ports):
        self.run(self.client, sys.executable, "-c", _CONNECT, SERVER, ports.start, ports.stop)

    def send_datagrams(self, count):
        self.run(self.client, sys.executable, "-c", _DATAGRAMS, SERVER, count)

    def _host(self, unshare):
        holder = self._system.start("sh", "-c", "echo ready; exec sleep 1800", program=unshare)
        self._system.until(holder.log.read_text)
        return holder.popen.pid

    def _inside(self, host):
        return ["nsenter", "--target", str(host), "--user", "--net", "--preserve-credentials"]


def children_of(sensor):
    pid = sensor.popen.pid
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def ports_reported(system, *segments):
    """The destination port of every TCP flow on the flows topic, in order, without repeated batches."""
    batches = [decode_flows(record.value) for record in system.records(Topic.FLOWS)]
    once = {
        (each.header.boot, each.header.sequence): each.flows
        for each in batches
        if len(each.flows) and each.header.segment in segments
    }
    return [port for flows in once.values() for port in flows["dport"][flows["proto"] == Proto.TCP].tolist()]
