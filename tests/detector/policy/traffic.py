from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.payloads import dns_query, dns_reply, http_response
from tests.detector.builders import CAMERA, CLOUD, GATEWAY, START


def fetch(time, name, client=CAMERA, server=CLOUD, port=80):
    """`time` is from the start."""
    talk = Connection(START + time, client, 40_000 + int(time) % 20_000, server, port).open()
    return (
        talk.ask(f"GET / HTTP/1.1\r\nHost: {name}\r\n\r\n".encode()).answer(http_response(9)).close().packets
    )


def lookup(time, name, client=CAMERA, resolver=GATEWAY, answer=CLOUD):
    question, reply = dns_query(name), dns_reply(name, answer)
    return datagrams(START + time, client, 40_000 + int(time), resolver, 53, question, reply)


def midstream(time, first, first_port, second, second_port):
    talk = Connection(START + time, first, first_port, second, second_port)
    return talk.ask(b"\x99" * 30).answer(b"\x98" * 30).packets


def parties(incidents):
    return [(each.src_ip, each.dest_ip, each.evidence.dest_port) for each in incidents]
