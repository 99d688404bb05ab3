"""What benign hosts say to each other, and how they stop."""

from redshank.synthetic import payloads
from redshank.synthetic.training.scene import ACK, CLIENT, FIN, RST, SERVER, Scene, Talk


def message(port: int, size: int, side: int) -> bytes:
    if port == 80:
        return (
            payloads.http_response(size)
            if side == SERVER
            else payloads.http_request("/" + "a" * (size % 900))
        )
    if port in (443, 8883):
        return payloads.tls_record(max(size, 24))
    if port == 123:
        return (payloads.NTP_REQUEST, payloads.NTP_REPLY)[side]
    if port == 53:
        query = payloads.dns_query("a" * (size % 40 + 3) + ".example")
        return query if side == CLIENT else query[:2] + b"\x81\x80" + query[4:] + bytes(16 + size % 200)
    return bytes(size)


def converse(scene: Scene, talk: Talk, port: int, sizes: tuple[int, int], turns: int, pause: float) -> None:
    prompt = scene.random() < 0.5
    for turn in range(turns):
        asked, answered = (round(size * scene.lognormvariate(0, 0.2)) + 1 for size in sizes)
        talk.wait(pause * bool(turn)).say(CLIENT, message(port, asked, CLIENT), acknowledged=prompt)
        talk.say(SERVER, message(port, answered, SERVER))


def hang_up(scene: Scene, talk: Talk) -> None:
    ending = scene.random()
    if ending < 0.7:
        talk.close(scene.choice((CLIENT, SERVER)))
    elif ending < 0.8:
        talk.send(CLIENT, FIN | ACK).send(SERVER, RST | ACK)
    elif ending < 0.9:
        talk.send(CLIENT, RST | ACK)
