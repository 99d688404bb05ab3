"""Programs and droppers arrive by HTTP, TFTP and bare TCP."""

import struct
from collections.abc import Callable

from simulation.lab.host import LabError
from simulation.lab.network import Lab
from simulation.lab.recipe import attack
from simulation.lab.services import DNSMASQ, web_server
from simulation.lab.training.attacks import programs, web
from simulation.lab.training.attacks.cast import Cast, Scene, run_together
from simulation.lab.training.attacks.dialogue import Dialogue, answer, ask, play

_FETCHED = "fetched"


def _fetch_all(commands: list[tuple[Scene, str]]) -> None:
    output = run_together(
        [(scene, f"timeout 15 {command} && echo {_FETCHED}") for scene, command in commands]
    )
    if output.count(_FETCHED) < len(commands) // 2:
        raise LabError(f"most downloads failed: {output[-500:]}")


def fetch_by_tools(lab: Lab, file: Callable[[Scene], tuple[str, bytes]], named: float) -> None:
    cast, odd_port = Cast(lab, "tcp"), lab.port()
    for host in cast.attackers:
        web_server(host)
        host.serve(f"busybox httpd -f -p {odd_port} -h /www", odd_port)
    commands, hosts = [], ""
    for scene in cast.scenes(50, inbound=False):
        (name, content), site = file(scene), scene.name()
        path = scene.pick("", "", "bins/", f"{scene.word()}/") + name
        scene.server.write(f"/www/files/{path}", content)
        hosts += f"{scene.server.ip} {site}\n"
        server = site if scene.often(named) else scene.server.ip
        url = f"http://{server}:{scene.pick(80, 80, odd_port)}/files/{path}"
        commands.append((scene, f"{scene.pick('wget -qO', 'busybox wget -qO', 'curl -sfo')} /dev/null {url}"))
    for host in cast.victims:
        host.write("/etc/hosts", hosts)
    _fetch_all(commands)


@attack("download")
def programs_by_tools(lab: Lab) -> None:
    """Wget, BusyBox and curl fetch programs and droppers, mostly from bare addresses."""
    fetch_by_tools(lab, programs.any_program, 0.15)


@attack("download")
def programs_by_loaders(lab: Lab) -> None:
    """Loaders with few headers, or with a browser's, fetch programs and droppers."""

    def draw(scene: Scene) -> Dialogue:
        client, (name, content) = web.Client(scene, named=0.3), programs.any_program(scene)
        if scene.often(0.25):
            client.headers = scene.pick({}, {"Host": client.headers["Host"], "Connection": "Keep-Alive"})
        kind = scene.one_of(
            "application/octet-stream application/octet-stream application/x-msdownload text/plain"
        )
        request = client.request(f"/{scene.pick('', 'bins/', scene.word() + '/')}{name}")
        return client.dialogue([request + client.response(content, kind)])

    play(lab, draw)


@attack("download")
def programs_by_tftp(lab: Lab) -> None:
    """BusyBox fetches programs by TFTP."""
    cast, commands = Cast(lab, "udp"), []
    for host in cast.attackers:
        host.serve(f"{DNSMASQ} --port=0 --enable-tftp --tftp-root=/www", 69)
    for scene in cast.scenes(15, inbound=False):
        name, content = programs.any_program(scene)
        scene.server.write(f"/www/{name}", content[:20_000])
        commands.append((scene, f"busybox tftp -g -l /dev/null -r {name} {scene.server.ip}"))
    _fetch_all(commands)


@attack("download")
def programs_by_socket(lab: Lab) -> None:
    """A program comes over a bare connection, unasked or for a word, and sometimes after its length."""

    def draw(scene: Scene) -> Dialogue:
        name, content = programs.any_program(scene)
        length = scene.pick(b"", struct.pack("<I", len(content)))
        return Dialogue(
            scene.port(4444, 443, 80, share=0.3),
            [ask(scene.pick("", "", f"{name}\n")), answer(length), answer(content)],
        )

    play(lab, draw, 40)
