"""Harmless flows from the attacks' own builders and tools, so that their style does not mark an attack."""

import gzip
import json

from simulation.lab.network import Lab
from simulation.lab.recipe import harmless
from simulation.lab.training.attacks import dns, web
from simulation.lab.training.attacks.cast import Scene
from simulation.lab.training.attacks.dialogue import Dialogue, Turn, answer, ask, play
from simulation.lab.training.attacks.downloads import fetch_by_tools
from simulation.lab.training.attacks.exploits import send_requests, soap_request

_FAMILY = "lookalike"


def _value(scene: Scene) -> str:
    words, mail = scene.lines(scene.word, 1, 5, " ").strip(), f"{scene.word()}@{scene.name()}"
    return scene.pick(
        scene.word(),
        words,
        mail,
        str(scene.size(1, 10**9)),
        scene.address(),
        "true",
        scene.noise(4, 16).hex(),
    )


def _file(scene: Scene) -> tuple[str, bytes]:
    settings = json.dumps(web.fields(scene, _value(scene)), indent=2).encode()
    ending, content = scene.pick(
        ("html", web.page(scene).encode()),
        ("json", settings),
        ("txt", scene.lines(lambda: f"{scene.word()} = {_value(scene)}", 1, 300).encode()),
        ("jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + scene.noise(2000, 120_000)),
        ("gz", gzip.compress(scene.noise(500, 120_000), mtime=0)),
    )
    return f"{scene.word()}.{ending}", content


@harmless(_FAMILY)
def plain_parameters(lab: Lab) -> None:
    """Queries, forms, SOAP calls and uploads with ordinary values."""

    def request(client: web.Client) -> list[Turn]:
        scene, kind = client.scene, client.scene.chance.random()
        if kind < 0.12:
            return soap_request(client, _value(scene))
        if kind < 0.2:
            return web.upload(client, *_file(scene))
        return (
            client.carrying(_value(scene)) if kind < 0.8 else client.request(scene.pick("/", web.path(scene)))
        )

    send_requests(lab, request, count=250)


@harmless(_FAMILY)
def plain_fetches(lab: Lab) -> None:
    """Devices fetch pages, settings and pictures."""

    def draw(scene: Scene) -> Dialogue:
        client, (name, content) = web.Client(scene, named=0.7), _file(scene)
        request = scene.pick(client.request(f"/{scene.word()}/{name}"), client.carrying(_value(scene)))
        return client.dialogue(
            [request + client.response(content, scene.one_of("text/plain application/octet-stream"))]
        )

    play(lab, draw, 120)


@harmless(_FAMILY)
def plain_files_by_tools(lab: Lab) -> None:
    """Wget, BusyBox and curl fetch pages, settings and pictures."""
    fetch_by_tools(lab, _file, 0.6)


@harmless(_FAMILY)
def plain_lookups(lab: Lab) -> None:
    """Lookups of ordinary names, a few of which do not exist."""

    def draw(scene: Scene) -> Dialogue:
        turns = []
        for _ in range(scene.pick(1, 1, 1, 1, 2, 12)):
            kind, size = scene.pick((dns.A, 4), (dns.A, 4), (dns.AAAA, 16))
            records = [scene.noise(size) for _ in range(scene.pick(0, 1, 1, 1, 2, 4))]
            turns += dns.lookup(
                scene, scene.name(), kind, None if scene.often(0.1) else records, scene.scale(0.001, 2)
            )
        return Dialogue(53, turns)

    play(lab, draw, 150, proto="udp")


@harmless(_FAMILY)
def plain_calls(lab: Lab) -> None:
    """Devices report readings as lines of JSON on a connection that stays open, some inside TLS."""

    def draw(scene: Scene) -> Dialogue:
        turns, pace = [], scene.scale(0.5, 10)
        for number in range(1, scene.size(2, 20)):
            call = {
                "id": number,
                "method": f"{scene.word()}.update",
                "params": web.fields(scene, _value(scene)),
            }
            reply = {"id": number, "result": scene.pick("ok", web.fields(scene, _value(scene)))}
            turns += [ask(json.dumps(call) + "\n", pace * (number > 1)), answer(json.dumps(reply) + "\n")]
        return Dialogue(scene.port(443, 8883, share=0.3), turns, tls=scene.often(0.4))

    play(lab, draw, seconds=20)
