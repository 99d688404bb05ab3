"""TLS, DTLS, QUIC and VPNs."""

import ssl
import struct
from functools import partial

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless.crowd import (
    ANY_PORT,
    Script,
    Service,
    converse,
    drawn,
    run_all,
    service,
)
from simulation.lab.training.harmless.link import Link

_KEYS = ("rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-256")
_ODD_PORTS = (443, 443, 8883, 8443, 5223, 5228, 993, 8009, ANY_PORT, ANY_PORT)
_CIPHERS = "DEFAULT ECDHE+AESGCM ECDHE+AES ECDHE+CHACHA20:ECDHE+AESGCM HIGH ECDHE+AES128+SHA256"


def _certify(lab: Lab, host: Host, number: int) -> str:
    """Returns the path of a key with its certificate, whose names make it small or large."""
    draw, file = drawn(lab), f"/etc/tls{number}.pem"
    names = ",".join(f"DNS:{draw.name()}" for _ in range(draw.randint(1, (3, 60, 160)[number])))
    request = f"-newkey {_KEYS[number > 0 and draw.maybe(0.7)]} -subj /O={draw.brand()}/CN={draw.name()}"
    extension = f"-config /dev/null -addext subjectAltName={names}"
    host.run(f"openssl req -x509 -nodes {request} {extension} -keyout {file} -out {file}")
    return file


def _secured(script: Script, certificates: list[str], named: float, link: Link) -> None:
    draw = link.draw
    client, server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    client.check_hostname, client.verify_mode = False, ssl.CERT_NONE
    client.set_ciphers(draw.pick(_CIPHERS))
    server.load_cert_chain(draw.choice(certificates))
    server.num_tickets = draw.randrange(3)
    if draw.maybe(0.6):
        draw.choice([client, client, server]).maximum_version = ssl.TLSVersion.TLSv1_2
    if draw.maybe(0.4):
        client.options |= ssl.OP_NO_TICKET
    for context in (client, server) if draw.maybe() else ():
        context.set_alpn_protocols(["h2", "http/1.1"])
    link.secure(client, server, draw.any_name() if draw.maybe(named) else None)
    script(link)


def _over_tls(lab: Lab, script: Script, ports: tuple[int, ...], named: float) -> Service:
    certificates = [f"{lab.router.root}{_certify(lab, lab.router, number)}" for number in range(3)]
    return service(*ports, outside=0.8)(lambda link: _secured(script, certificates, named, link))


def _requests(link: Link) -> None:
    draw = link.draw
    if draw.maybe(0.08):
        return  # A browser connects ahead of need.
    if draw.maybe(0.4):
        link.ask(bytes(draw.randint(60, 110)), bytes(draw.randint(30, 70)))
        link.send(bytes(9))
    for _ in link.turns(8, 0.02, 5):
        for _ in range(draw.choice([0, 0, 1])):
            link.send(bytes(draw.size(100, 8000)))
        link.ask(bytes(draw.size(60, 1500)), bytes(draw.size(100, 30_000)))


def _keep_alives(link: Link, high: float = 8) -> None:
    draw = link.draw
    link.ask(bytes(draw.size(30, 700)), bytes(draw.size(4, 400)))
    ping, pong = bytes(draw.size(2, 150)), bytes(draw.size(2, 100))
    first, second = draw.choice([(link.send, link.reply)] * 3 + [(link.reply, link.send)])
    for _ in link.turns(40, high / 10, high, least=4):
        first(bytes(draw.size(40, 1200)) if draw.maybe(0.25) else ping)
        second(pong)


@service(443, udp=True, outside=1)
def _quic(link: Link) -> None:
    """Only the headers are QUIC's, as all else is encrypted."""
    draw = link.draw
    initial = b"\xc3\0\0\0\1\x08" + draw.randbytes(8) + b"\0\0\x44\xd0"
    size = draw.choice([1182, 1232, 1332])
    link.ask(initial + draw.randbytes(size), initial + draw.randbytes(size))
    for _ in link.turns(12, 0.01, 2, least=2):
        link.send(b"\x43" + draw.blob(30, 900))
        for _ in range(draw.size(1, 6)):
            link.reply(b"\x51" + draw.choice([draw.blob(24, size), draw.randbytes(size)]))


@service(51820, 1194, 4500, ANY_PORT, udp=True, outside=1)
def _vpn(link: Link) -> None:
    """The framing of WireGuard, OpenVPN or IPsec."""
    draw, session = link.draw, link.draw.randbytes(4)
    prefix = {1194: b"\x48\0\0\1", 4500: session}.get(link.port, b"\4\0\0\0" + session)
    if prefix[0] == 4 and draw.maybe(0.7):
        link.ask(b"\1\0\0\0" + draw.randbytes(128) + bytes(16), b"\2\0\0\0" + draw.randbytes(72) + bytes(16))
    for turn in link.turns(60, 0.02, 5, least=3):
        say = draw.choice([link.send, link.reply]) if turn else link.send
        say(prefix + struct.pack("<I", turn) + draw.randbytes(16 * draw.size(1, 85)))


@ordinary
def tls_requests(lab: Lab) -> None:
    """Browsers and apps make short connections by TLS 1.2 and 1.3, nearly all with a name."""
    converse(lab, _over_tls(lab, _requests, (443,), 0.95), flows=110)


@ordinary
def tls_devices(lab: Lab) -> None:
    """Devices use TLS on many ports, half of them with no name, for a request or with keep-alives."""
    converse(lab, *(_over_tls(lab, script, _ODD_PORTS, 0.5) for script in (_requests, _keep_alives)))


@ordinary
def tls_held(lab: Lab) -> None:
    """Push connections stay open for minutes, with a keep-alive now and then."""
    converse(lab, _over_tls(lab, partial(_keep_alives, high=60), _ODD_PORTS, 0.7), flows=50, seconds=125)


@ordinary
def tls_tools(lab: Lab) -> None:
    """curl and wget fetch from OpenSSL's server, and OpenSSL reports by DTLS."""
    draw, file = drawn(lab), _certify(lab, lab.cloud, 1)
    lab.cloud.serve(f"openssl s_server -quiet -cert {file} -accept 443 -www", 443)
    lab.device.write("/etc/hosts", f"{lab.cloud.ip} {(name := draw.any_name())}\n")
    clients = ["curl -sk", "curl -sk --tls-max 1.2", "wget -qO- --no-check-certificate"]
    commands = [f"{draw.choice(clients)} https://{draw.choice([name, lab.cloud.ip])}/" for _ in range(20)]
    for port in (5684, lab.port(), lab.port(), lab.port()):
        lab.cloud.serve(f"openssl s_server -quiet -dtls -cert {file} -accept {port}", port)
        readings = f"for n in $(seq {draw.randint(2, 8)}); do sleep 1; echo {draw.token()}; done"
        commands.append(f"{readings} | timeout 20 openssl s_client -dtls -connect {lab.cloud.ip}:{port}")
    run_all(lab, lab.device, commands)


@ordinary
def encrypted_datagrams(lab: Lab) -> None:
    """Datagrams framed as by QUIC and by VPNs."""
    converse(lab, _quic, _vpn, flows=60)
