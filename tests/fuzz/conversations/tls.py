from redshank.synthetic.conversations import Connection
from redshank.synthetic.payloads import tls_record
from tests.sensors.builders import CAMERA, CLOUD, T0
from tests.sensors.content.hellos import SERVER_HELLO, client_hello, hello_with, records


def packets():
    streams = [records(client_hello(name)) for name in ("a.example", "Hub.Example.:8883", "192.0.2.1")]
    streams += [records(client_hello(key_bytes=size), 600) for size in (1800, 8000)]
    streams += [records(client_hello(), 40), records(hello_with({})), records(hello_with({}, "0001" * 510))]
    talks = [
        Connection(T0, CAMERA, 40_000 + n, CLOUD, 443).open().ask(each) for n, each in enumerate(streams)
    ]
    return [packet for talk in talks for packet in talk.answer(SERVER_HELLO).ask(tls_record(60)).packets]
