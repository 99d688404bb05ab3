"""HTTP and RTSP messages."""

import base64

from redshank.synthetic.conversations import Connection
from tests.sensors.builders import CAMERA, HUB, T0


def request(target="/", *headers, method="GET", body=b"", host="camera.example", version="HTTP/1.1"):
    named = [f"Host: {host}"] if host else []
    return _message(f"{method} {target} {version}", [*named, *headers], body, bool(body))


def response(status=200, *headers, body=b"", version="HTTP/1.1"):
    return _message(f"{version} {status} Said", headers, body, True)


def chunked(*chunks):
    parts = (b"%x;x=1\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks)
    return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%s0\r\nSum: 1\r\n\r\n" % b"".join(parts)


def basic(user, password):
    return "Authorization: Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def digest(user, proof):
    return f'Authorization: Digest username="{user}", realm="camera", nonce="1", response="{proof:032x}"'


def talk(*messages, time=T0, client=HUB, sport=40_000, server=CAMERA, dport=8000):
    """The packets of one connection, in which the client and the server speak in turn."""
    connection = Connection(time, client, sport, server, dport).open()
    for number, message in enumerate(messages):
        (connection.answer if number % 2 else connection.ask)(message)
    return connection.close().packets


def _message(first, headers, body, sized):
    lines = [first, *headers, *([f"Content-Length: {len(body)}"] if sized else [])]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body
