from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Host
from tests import dns_messages as dns
from tests.dns_messages import address, framed, message, query, record, response
from tests.sensors.builders import CAMERA, HUB, T0


def packets():
    name, long = "api.vendor.example", ".".join(["x" * 60] * 4)
    found = response(
        name, record(dns.CNAME, b"\x03cdn\xc0\x10"), address("203.0.113.9"), address("2001:db8::1")
    )
    carried = response(long, *[record(dns.TXT, dns.strings(b"y" * 200))] * 50, kind=dns.TXT, ident=2)
    model = record(dns.TXT, dns.strings(b"id=1", b"md=Cam"), "door._hap._tcp.local")
    announced = message(0x8400, answers=[model], additions=[address(CAMERA.ip, b"\x04door\xc0\x1b")])
    browsing = message(0, ["_ipp._tcp.local", b"\x04_hap\xc0\x11", long], kind=dns.PTR)
    claim = message(0x8500, answers=[record(dns.NB, bytes(2) + HUB.address, dns.netbios("NAS"))])
    talk = Connection(T0 + 1, CAMERA, 40_000, HUB, 53).open()
    talk.ask(framed(query(name), query(long, dns.TXT, 2))).answer(framed(found, carried)).close()
    return [
        *datagrams(T0, CAMERA, 40_001, HUB, 53, query(name), found),
        *datagrams(T0 + 0.1, CAMERA, 40_002, HUB, 8053, query(name), found),
        *datagrams(T0 + 0.2, CAMERA, 5353, Host("224.0.0.251"), 5353, announced),
        *datagrams(T0 + 0.3, HUB, 5353, Host("224.0.0.251"), 5353, browsing),
        *datagrams(T0 + 0.4, CAMERA, 40_003, HUB, 5355, query("nas"), response("nas", address(HUB.ip))),
        *datagrams(T0 + 0.5, CAMERA, 137, HUB, 137, query(dns.netbios("NAS"), dns.NB), claim),
        *talk.packets,
    ]
