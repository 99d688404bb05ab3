"""Updates, and what systems fetch by themselves."""

import base64
from urllib.parse import quote

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import converse, drawn, run_all, service
from simulation.lab.training.harmless.http_messages import Session, path
from simulation.lab.training.harmless.link import Link
from simulation.lab.training.harmless.web import nginx, publish

_CHECKS = "/generate_204 /hotspot-detect.html /connecttest.txt /ncsi.txt /success.txt?ipv4 / /ip /index.html"


@service(80, outside=1)
def _connectivity(link: Link) -> None:
    session, draw = Session(link, browser=link.draw.maybe(0.25), bare=0.15), link.draw
    target = draw.pick(_CHECKS)
    text = draw.choice(["", "success\n", "<HTML><BODY>Success</BODY></HTML>", draw.address()])
    status = 204 if "204" in target else draw.choice([200, 200, 200, 301])
    answer = ("text/plain", b"" if status == 204 else text.encode())
    session.exchange(f"{draw.pick('GET GET GET HEAD')} {target}", answer, status=status)


@service(80, outside=1)
def _revocation(link: Link) -> None:
    session, draw = Session(link, browser=link.draw.maybe(0.3), bare=0), link.draw
    for _ in link.turns(3, 0.05, 5):
        question = documents.certificate_like(draw, 2)
        signed = documents.certificate_like(draw, draw.size(3, 25)) + draw.randbytes(256)
        answer = ("application/ocsp-response", signed)
        match draw.pick("post get list"):
            case "post":
                session.exchange("POST /", answer, ("application/ocsp-request", question))
            case "get":
                session.exchange(f"GET /{quote(base64.b64encode(question), safe='')}", answer)
            case _:
                status = draw.choice([200, 304])
                session.exchange(f"GET {path(draw, 'crl')}", ("application/pkix-crl", signed), status=status)


@service(80, 80, 80, 3142, 8530, outside=0.8)
def _packages(link: Link) -> None:
    session, draw = Session(link, bare=0.15), link.draw
    for _ in link.turns(4, 0.02, 1):
        file = f"{draw.brand()}_{draw.version()}.{draw.pick('deb ipk cab zip bin img tar.gz')}"
        match draw.pick("index whole part"):
            case "index":
                index = draw.pick("InRelease Packages.gz repomd.xml version.json")
                session.get(f"{path(draw)}/{index}", "txt gz xml json", draw.choice([200, 200, 304, 404]))
            case "whole":
                session.get(f"{path(draw)}/{file}", "bin")
            case _:
                start, part = draw.size(1, 10**8), draw.blob(2000, 150_000)
                span = f"{start}-{start + len(part) - 1}"
                session.headers["Range"] = f"bytes={span}"
                answer, served = ("application/octet-stream", part), {"Content-Range": f"bytes {span}/*"}
                session.exchange(f"GET /{draw.uuid()}/{file}", answer, status=206, served=served)
                del session.headers["Range"]


@service(80, outside=1)
def _installers(link: Link) -> None:
    """Only by name, and by a browser or the system's updater, as other fetches of programs are suspect."""
    session, draw = Session(link, browser=True, bare=0), link.draw
    if draw.maybe():
        session.headers = {"Host": session.headers["Host"], "User-Agent": f"Microsoft BITS/{draw.version()}"}
    header = b"MZ\x90\0" + bytes(56) + b"\x80\0\0\0" + draw.fields(64, 64) + b"PE\0\0" + draw.fields(900, 900)
    session.exchange(
        f"GET {path(draw, 'exe')}", ("application/octet-stream", header + draw.blob(50_000, 200_000))
    )


@ordinary
def background_checks(lab: Lab) -> None:
    """Systems check that they are on line, and whether certificates are revoked."""
    converse(lab, _connectivity, _revocation, flows=110, seconds=10)


@ordinary
def package_updates(lab: Lab) -> None:
    """Updaters fetch indexes, archives, firmware and installers, whole and in ranges."""
    converse(lab, *[_packages] * 9, _installers, flows=60, seconds=10)


@ordinary
def firmware_downloads(lab: Lab) -> None:
    """A device fetches images and archives from nginx by name, with curl, wget and BusyBox."""
    draw = drawn(lab)
    files, names = publish(draw, lab.cloud, "bin bin gz json", 20), [draw.any_name() for _ in range(8)]
    nginx(lab.cloud)
    lab.device.write("/etc/hosts", f"{lab.cloud.ip} {' '.join(names)}\n")
    clients = ["curl -sf", "curl -sf -r 100-", "wget -qO-", "busybox wget -qO-"]
    fetches = (f"{draw.choice(clients)} http://{draw.choice(names)}{file}" for file in files * 2)
    run_all(lab, lab.device, fetches)
