"""Connections that were open before the recording began, as many are in a real capture."""

import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless.crowd import drawn
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link, socket_in, tls_record
from simulation.lab.training.harmless.plant import modbus
from simulation.lab.training.harmless.vendors import heartbeats

# From linux/tcp.h. In repair mode a socket connects without a handshake.
_REPAIR, _REPAIR_QUEUE, _QUEUE_SEQUENCE, _REPAIR_OPTIONS = 19, 20, 21, 22
_RECEIVE_QUEUE, _SEND_QUEUE, _ON, _OFF_WITHOUT_PROBE = 1, 2, 1, -1
_SEGMENT_SIZE = struct.pack("II", socket.TCP_MAXSEG, 1220)
_SECONDS = 20


def _established(host: Host, port: int, peer: tuple[str, int], sent: int, received: int) -> socket.socket:
    end = socket_in(host, socket.SOCK_STREAM)
    set_option = partial(end.setsockopt, socket.IPPROTO_TCP)
    set_option(_REPAIR, _ON)
    for queue, sequence in ((_SEND_QUEUE, sent), (_RECEIVE_QUEUE, received)):
        set_option(_REPAIR_QUEUE, queue)
        set_option(_QUEUE_SEQUENCE, sequence)
    end.bind((host.ip, port))
    end.connect(peer)
    set_option(_REPAIR_OPTIONS, _SEGMENT_SIZE)
    set_option(_REPAIR, _OFF_WITHOUT_PROBE)
    return end


def _records(link: Link) -> None:
    draw, largest = link.draw, link.draw.choice([60, 200, 1500, 16_000])
    first, second = draw.choice([(link.send, link.reply), (link.send, link.reply), (link.reply, link.send)])
    for _ in link.turns(25, 0.1, 10):
        first(tls_record(draw, 19, min(largest, 1500)))
        second(tls_record(draw, 19, largest) * draw.maybe(0.8))


def _idle(link: Link) -> None:
    link.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, link.draw.randint(2, 10))
    link.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, link.draw.randint(2, 10))
    link.client.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    link.pause(10, _SECONDS)


def _mqtt_pings(link: Link) -> None:
    for _ in link.turns(4, 5, 15):
        link.ask(b"\xc0\0", b"\xd0\0")


def _carry_on(lab: Lab, client_port: int, draw: Draw) -> None:
    secured = draw.choice([443, 443, 8883, 5223, 5228, 993])
    scripts = [*[(_records, secured)] * 4, (_idle, secured), (_mqtt_pings, 1883), (modbus.script, 502)]
    script, port = draw.choice([*scripts, (heartbeats, draw.randrange(1025, 32000))])
    server = lab.device if port == 502 or draw.maybe(0.15) else lab.cloud
    sent, received = draw.getrandbits(31), draw.getrandbits(31)
    client = _established(lab.laptop, client_port, (server.ip, port), sent, received)
    served = _established(server, port, (lab.laptop.ip, client_port), received, sent)
    link = Link(client, served, draw, time.monotonic() + _SECONDS)
    link.pause(0.1, 5)
    script(link)
    if draw.maybe(0.2):
        link.close()
    else:
        link.leave_open()


@ordinary
def already_open(lab: Lab) -> None:
    """TLS records, heartbeats, polls and bare keep-alives on connections with no handshake in sight."""
    # The hosts start, and learn their neighbours, before the threads need them.
    for host in (lab.laptop, lab.device):
        host.run(f"ping -c 3 -i 0.2 {lab.cloud.ip}")
    ports = lab.chance.sample(range(32768, 61000), 100)
    with ThreadPoolExecutor(len(ports)) as pool:
        list(pool.map(partial(_carry_on, lab), ports, [drawn(lab) for _ in ports]))
