"""What hosts say to the whole network, DHCP, and time."""

import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.services import DNSMASQ
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.apis import envelope
from simulation.lab.training.harmless.crowd import ANY_PORT, converse, drawn, run_all, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.http_messages import head
from simulation.lab.training.harmless.link import Link, socket_in
from simulation.lab.training.harmless.lookups import PTR, SRV, TXT, A, labels, record

_SSDP, _MDNS, _LLMNR, _EVERYONE = "239.255.255.250", "224.0.0.251", "224.0.0.252", "255.255.255.255"


def _question(name: str, kind: int) -> bytes:
    return struct.pack(">6H", 0, 0, 1, 0, 0, 0) + labels(name) + struct.pack(">HH", kind, 1)


def _ssdp(draw: Draw, first_line: str) -> bytes:
    kind = f"urn:schemas-upnp-org:device:{draw.pick('MediaRenderer InternetGatewayDevice Basic')}:1"
    if "SEARCH" in first_line:
        return head(first_line, {"HOST": f"{_SSDP}:1900", "MAN": '"ssdp:discover"', "MX": "2", "ST": kind})
    headers = {
        "CACHE-CONTROL": "max-age=1800",
        "LOCATION": f"http://{draw.address()}:{draw.size(1400, 60000)}/{draw.key()}.xml",
        "SERVER": f"Linux/{draw.version()} UPnP/1.0 {draw.brand()}/{draw.version()}",
        "USN": f"uuid:{draw.uuid()}::{kind}",
    }
    return head(first_line, headers)


def _announcement(draw: Draw) -> tuple[str, int, bytes]:
    kind = f"_{draw.pick('googlecast airplay ipp hap spotify-connect http companion-link')}._tcp.local"
    instance = labels(f"{draw.brand()}-{draw.hex(draw.size(4, 32))}.{kind}")
    texts = [f"{draw.key()}={draw.value()}".encode() for _ in range(draw.size(1, 12))]
    records = [
        record(PTR, instance, labels(kind)),
        record(TXT, b"".join(bytes([len(text)]) + text for text in texts), instance),
        record(SRV, draw.randbytes(6) + labels(f"{draw.uuid()}.local"), instance),
    ]
    netbios = "".join(chr(65 + half) for c in draw.brand().upper().ljust(16) for half in divmod(ord(c), 16))
    messages = [
        (_MDNS, 5353, _question(kind, PTR)),
        (_MDNS, 5353, struct.pack(">6H", 0, 0x8400, 0, 3, 0, 0) + b"".join(records)),
        (_LLMNR, 5355, _question(draw.brand(), A)),
        (_EVERYONE, 137, _question(netbios, 32)),
        (_SSDP, 1900, _ssdp(draw, "M-SEARCH * HTTP/1.1")),
        (_SSDP, 1900, _ssdp(draw, "NOTIFY * HTTP/1.1")),
        (_SSDP, 3702, envelope(draw, "http://schemas.xmlsoap.org/ws/2005/04/discovery", "Probe")[1]),
        (_EVERYONE, draw.randrange(1025, 60000), documents.document(draw, "json fields fields")[1][:1200]),
    ]
    return draw.choice(messages)


def _announce(hosts: list[Host], draw: Draw) -> None:
    address, port, message = _announcement(draw)
    with socket_in(draw.choice(hosts), socket.SOCK_DGRAM) as end:
        for option in (socket.SO_BROADCAST, socket.SO_REUSEADDR):
            end.setsockopt(socket.SOL_SOCKET, option, 1)
        end.bind(("", port if port in (137, 5353) else 0))
        period = draw.spread(0.05, 2)
        for _ in range(draw.size(1, 6)):
            time.sleep(period)
            end.sendto(message, (address, port))


@service(ANY_PORT, udp=True, outside=0)
def _search_answers(link: Link) -> None:
    for _ in link.turns(6, 0.001, 0.5):
        link.send(_ssdp(link.draw, "HTTP/1.1 200 OK"))


@service(123, udp=True, outside=0.8)
def _ntp(link: Link) -> None:
    draw = link.draw
    for _ in link.turns(4, 1, 8):
        sent = draw.choice([bytes(8), draw.randbytes(8)])
        question = draw.choice([b"\x1b\0\0\0", b"\x23\0\6\x20", b"\xe3\0\6\xec"]) + bytes(36) + sent
        link.ask(
            question, b"\x24\2\6\xe9\0\0\1\x20\0\0\4\x10" + draw.randbytes(12) + sent + draw.randbytes(16)
        )


@ordinary
def announcements(lab: Lab) -> None:
    """Hosts announce and search by mDNS, SSDP, LLMNR, NetBIOS, WS-Discovery and vendors' broadcasts."""
    hosts = [lab.inside(name) for name in ("tv", "speaker", "printer", "phone", "plug", "desk")]
    with ThreadPoolExecutor(40) as pool:
        list(pool.map(partial(_announce, hosts), [drawn(lab) for _ in range(110)]))
    pool_option = f"--dhcp-range={lab.prefix}.100,{lab.prefix}.200,12h"
    lab.router.serve(f"{DNSMASQ} --port=0 --no-ping {pool_option}", 67)
    for host in hosts:
        run_all(lab, host, [f"busybox udhcpc -f -q -n -i eth0 -s /bin/true -x hostname:{host.name}"], 1)


@ordinary
def time_and_search_answers(lab: Lab) -> None:
    """Hosts ask for the time, and devices answer SSDP searches."""
    converse(lab, _ntp, _ntp, _search_answers, flows=75, seconds=10)
