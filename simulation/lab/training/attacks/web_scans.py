"""Searches for hidden paths and weak pages."""

from pathlib import Path

from simulation.lab.host import LabError
from simulation.lab.network import Lab
from simulation.lab.recipe import attack
from simulation.lab.training.attacks import injections, web
from simulation.lab.training.attacks.cast import Cast, Scene, run_together
from simulation.lab.training.attacks.dialogue import Dialogue, Turn, play
from simulation.lab.training.attacks.exploits import real_web_servers

PACKAGES = "gobuster"


def _paths(*lists: str) -> list[str]:
    texts = (Path("/usr/share/dirb/wordlists", name).read_text(encoding="latin-1") for name in lists)
    return [word.lstrip("/") for text in texts for word in text.split() if word.isascii() and "%" not in word]


@attack("web_scan")
def path_scanners(lab: Lab) -> None:
    """dirb and gobuster try common paths on real servers."""
    cast, paths, commands = Cast(lab, "tcp"), _paths("common.txt"), []
    real_web_servers(cast)
    for number, scene in enumerate(cast.scenes(14, inbound=True)):
        # BusyBox closes after each answer, so there every path is a flow.
        port, count = scene.pick(*[(80, scene.size(20, 200))] * 3, (8080, 8))
        scene.client.write(f"/tmp/{number}", "\n".join(scene.chance.sample(paths, count)))
        url, agent = f"http://{scene.server.ip}:{port}/", scene.pick("", f"-a '{web.browser(scene)}'")
        dirb = f"dirb {url} /tmp/{number} -S -r -z {scene.size(1, 50)}"
        gobuster = f"gobuster dir --no-progress -u {url} -w /tmp/{number} -t {scene.size(1, 8)}"
        commands.append((scene, f"timeout 15 {scene.pick(dirb, gobuster)} {agent}"))
    output = run_together(commands)
    if "DOWNLOADED" not in output and "Finished" not in output:
        raise LabError(f"no scan ended: {output[-500:]}")


@attack("web_scan")
def weakness_scanners(lab: Lab) -> None:
    """Scanners ask for known pages and backups, and try injections, once or many times on a connection."""
    paths = _paths("common.txt", "vulns/cgis.txt", "vulns/tomcat.txt", "vulns/iis.txt")

    def draw(scene: Scene) -> Dialogue:
        client, injects, method = (
            web.Client(scene),
            scene.pick(0, 0.2, 0.8),
            scene.pick(*[""] * 6, "HEAD", "OPTIONS"),
        )

        def exchange() -> list[Turn]:
            if scene.often(injects):
                return client.carrying(injections.any_injection(scene)) + client.any_response()
            target = (
                f"/{scene.chance.choice(paths)}{scene.pick('', '', '', '/', '.bak', '.php', '.zip', '~')}"
            )
            reply = client.response("", status=404) if method else client.refusal(*[404] * 8, 403, 302)
            return client.request(target, method=method) + reply

        return client.dialogue(
            (exchange() for _ in range(scene.pick(1, scene.size(3, 100), scene.size(3, 100)))),
            scene.scale(0.001, 0.2),
        )

    play(lab, draw, 70, inbound=True)
