"""MQTT and CoAP."""

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import converse, drawn, run_all, service
from simulation.lab.training.harmless.link import Link

PACKAGES = "libcoap3-bin"
_CONNECT, _PUBLISH, _SUBSCRIBE, _PING, _DISCONNECT = 0x10, 0x30, 0x82, 0xC0, 0xE0


def _text(text: str) -> bytes:
    return len(text).to_bytes(2) + text.encode()


def _packet(kind: int, body: bytes = b"") -> bytes:
    high, low = divmod(len(body), 128)
    return bytes([kind, low | 128, high] if high else [kind, low]) + body


@service(1883)
def _mqtt_client(link: Link) -> None:
    draw, login = link.draw, link.draw.maybe()
    names = [draw.key() + draw.hex(draw.size(4, 24)), *[draw.brand(), draw.token()] * login]
    flags = b"\xc2" if login else b"\2"
    link.request(_packet(_CONNECT, _text("MQTT") + b"\4" + flags + b"\0\x3c" + b"".join(map(_text, names))))
    topic, acknowledged, idle = f"{draw.words(1, 4, '/')}/{names[0]}", draw.maybe(0.4), draw.maybe(0.2)
    if draw.maybe():
        link.request(_packet(_SUBSCRIBE, b"\0\1" + _text(topic + draw.pick("/# /set /+/cmd")) + b"\0"))
    reading = draw.choice(
        [
            lambda: str(draw.value()).encode(),
            lambda: documents.json_text(draw, 15).encode(),
            lambda: draw.fields(4, 300),
            lambda: draw.base64(8, 200).encode(),
        ]
    )
    for turn in link.turns(30, 0.2, 8):
        if idle or draw.maybe(0.1):
            link.request(_packet(_PING))
        elif acknowledged:
            link.request(_packet(_PUBLISH | 2, _text(topic) + (turn + 2).to_bytes(2) + reading()))
        else:
            link.send(_packet(_PUBLISH, _text(topic) + reading()))
    if draw.maybe():
        link.send(_packet(_DISCONNECT))


@ordinary
def mqtt_devices(lab: Lab) -> None:
    """Devices publish text, JSON and binary readings to Mosquitto, subscribe, and keep alive."""
    broker = lab.cloud if lab.chance.random() < 0.5 else lab.device
    broker.write("/etc/mosquitto.conf", "listener 1883 0.0.0.0\nallow_anonymous true\nuser root\n")
    broker.serve("mosquitto -c /etc/mosquitto.conf", 1883)
    converse(lab, _mqtt_client, real_server=broker)


@ordinary
def coap_resources(lab: Lab) -> None:
    """libcoap's client finds, reads, writes and observes resources."""
    draw, commands = drawn(lab), []
    lab.device.serve("coap-server-notls -d 50", 5683)
    for number in range(45):
        lab.laptop.write(f"/tmp/{number}", documents.document(draw, "json fields ok")[1])
        site = f"coap://{lab.device.ip}"
        uses = [
            f"{site}/{draw.pick('.well-known/core time missing')}",
            f"-m put -f /tmp/{number} {site}/{draw.words(1, 3, '/')}",
            f"-s {draw.randint(2, 9)} {site}/time",
        ]
        commands.append(f"coap-client-notls -B 10 {draw.choice(['', '-N'])} {draw.choice(uses)}")
    run_all(lab, lab.laptop, commands)
