"""The sensor captures the very interface that its Kafka traffic crosses."""

import socket
import sys
import threading
from contextlib import suppress

from benchmarks.deployment import REDSHANK
from redshank_core.kafka.batches import decode_flows
from redshank_core.kafka.topics import Topic
from sensors.service.run import OWN_FLOWS
from tests.sensors.builders import ends
from tests.tools import tool

NEIGHBOUR = "127.0.0.2"
# Runs in a network namespace with only loopback. It hands the test two sockets there, and becomes the sensor.
LAUNCHER = f"""
import os, socket, subprocess, sys
ip, port, *command = sys.argv[1:]
subprocess.run([ip, "link", "set", "lo", "up"], check=True)
listener, neighbour = socket.create_server(("127.0.0.1", int(port))), socket.socket()
neighbour.bind(("{NEIGHBOUR}", 0))
with socket.socket(fileno=os.dup(0)) as test:
    socket.send_fds(test, [b"."], [listener.fileno(), neighbour.fileno()])
os.execv(command[0], command)
"""


def in_background(function, *arguments):
    def run():
        with suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


def relay(listener, port):
    def copy(source, target):
        with source:
            while data := source.recv(2**16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    while True:
        inside, outside = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        in_background(copy, inside, outside)
        in_background(copy, outside, inside)


def test_the_sensor_leaves_out_its_own_connections_to_kafka_and_no_others(system, broker):
    system.create_topics()
    program = [tool("unshare"), "-rn", sys.executable, "-c", LAUNCHER, tool("ip"), broker.port, *REDSHANK]
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            sensor = system.start("sensor", "--interface", "lo", program=program, stdin=theirs)
        listener, neighbour = (socket.socket(fileno=each) for each in socket.recv_fds(ours, 1, 2)[1])
    with listener, neighbour:
        in_background(relay, listener, broker.port)
        system.until(lambda: system.records(Topic.FLOWS))
        neighbour.connect(("127.0.0.1", broker.port))
        assert sensor.stop() == 0
        listener.shutdown(socket.SHUT_RDWR)
    batches = [decode_flows(record.value) for record in system.records(Topic.FLOWS)]
    assert [ends(flow)[0] for batch in batches for flow in batch.flows] == [NEIGHBOUR]
    assert batches[-1].header.counters.skipped[OWN_FLOWS] >= 1
