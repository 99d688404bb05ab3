from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.payloads import dns_query, dns_reply
from tests.detector.builders import CAMERA, GATEWAY, START, STRANGER, detect


def test_a_name_cannot_put_words_into_a_sentence():
    name = "ok) is harmless (x.example"
    packets = datagrams(START, CAMERA, 5000, GATEWAY, 53, dns_query(name), dns_reply(name, STRANGER))
    shell = Connection(START + 1, CAMERA, 40_000, STRANGER, 4444).open()
    shell.ask(b"sh: 0: can't access tty; job control turned off\n# ").answer(b"id\n")
    (incident,) = detect(packets + shell.ask(b"uid=0(root) gid=0(root)\n").close().packets)
    assert incident.summary.startswith(f"ok??is?harmless??x.example ({STRANGER.ip}) has a command line")
