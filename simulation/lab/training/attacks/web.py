"""HTTP requests and answers in many styles, from browsers' to bare scripts'."""

import gzip
import json
from collections.abc import Iterable
from email.utils import formatdate
from http import HTTPStatus
from urllib.parse import quote, quote_plus

from simulation.lab.training.attacks.cast import Scene, as_bytes, b64
from simulation.lab.training.attacks.dialogue import Dialogue, Turn, answer, ask

FORM = "application/x-www-form-urlencoded"
_FOLDERS = "cgi-bin admin api api/v1 app goform web manager includes modules plugins setup user public rest"
_PAGES = "index login view search ping setup config status upload download item system diag report main"
_PARAMETERS = "id q page file name host cmd action user path url lang target ip type value search cat data"
_SERVERS = (
    *("nginx", "nginx/1.18.0 (Ubuntu)", "Apache", "Apache/2.4.41 (Ubuntu)", "Apache-Coyote/1.1", "httpd"),
    *("Apache/2.2.8 (Unix) DAV/2 PHP/5.2.4", "Microsoft-IIS/10.0", "lighttpd/1.4.35", "Boa/0.94.14rc21"),
    *("SimpleHTTP/0.6 Python/3.9.2", "Jetty(9.4.31.v20200723)", "Linux/3.10 UPnP/1.0 miniupnpd/2.0"),
)


def browser(scene: Scene) -> str:
    system = scene.pick(
        "Windows NT 10.0; Win64; x64", "X11; Linux x86_64", "Macintosh; Intel Mac OS X 10_15_7"
    )
    version = scene.number(45, 130)
    chrome = (
        f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Safari/537.36"
    )
    firefox = f"Mozilla/5.0 ({system}; rv:{version}.0) Gecko/20100101 Firefox/{version}.0"
    explorer = f"Mozilla/4.0 (compatible; MSIE {scene.number(6, 9)}.0; Windows NT {scene.one_of('5.1 6.1')})"
    return scene.pick(chrome, chrome, firefox, explorer)


def path(scene: Scene) -> str:
    folders = [scene.pick(scene.one_of(_FOLDERS), scene.word()) for _ in range(scene.pick(0, 1, 1, 2, 3))]
    ending = scene.one_of(".php .php .cgi .asp .aspx .jsp .action .html") * scene.often(0.85)
    return "/" + "/".join([*folders, scene.pick(scene.one_of(_PAGES), scene.word()) + ending])


def escaped(scene: Scene, text: str) -> str:
    """From thorough to careless."""
    every_byte = "".join(f"%{byte:02x}" for byte in text.encode())
    lightly = [text.replace(" ", space).replace("\n", "%0a") for space in ("+", "%20")]
    usual = [quote_plus(text), quote(text, safe=""), quote(text), *lightly]
    return scene.pick(*usual * 4, quote(quote(text, safe="")), every_byte)


def fields(scene: Scene, value: str) -> dict[str, str]:
    """The value among ordinary ones."""
    pairs = [
        (
            scene.pick(scene.one_of(_PARAMETERS), scene.word()),
            scene.pick(scene.word(), str(scene.size(1, 9999))),
        )
        for _ in range(scene.pick(0, 0, 1, 1, 2, 3, 6))
    ]
    name = scene.one_of(_PARAMETERS)
    pairs = [pair for pair in pairs if pair[0] != name]
    pairs.insert(scene.number(0, len(pairs)), (name, value))
    return dict(pairs)


def query(scene: Scene, value: str) -> str:
    return "&".join(f"{name}={text}" for name, text in fields(scene, escaped(scene, value)).items())


def page(scene: Scene, text: str = "") -> str:
    def line() -> str:
        words = scene.lines(scene.word, 1, 12, " ")
        return scene.pick(
            f"<p>{words}</p>",
            f'  <li><a href="{path(scene)}">{scene.word().title()}</a></li>',
            f'\t<div class="{scene.word()}" id="{scene.word()}">{words}</div>',
            f'<script type="text/javascript" src="/js/{scene.word()}.js"></script>',
        )

    head = f"<!DOCTYPE html>\n<html>\n<head><title>{scene.word().title()}</title></head>\n"
    return f"{head}<body>\n{text}{scene.lines(line, 1, 150)}</body>\n</html>\n"


class Client:
    """One client's habits, and those of the server that it talks to."""

    def __init__(self, scene: Scene, port: int = 0, named: float = 0.35) -> None:
        self.scene, self.port = scene, port or scene.port(80, 80, 80, 80, 8080, 8080, 8000, 81, share=0.8)
        host = scene.name() if scene.often(named) else scene.server.ip
        host += "" if self.port == 80 else f":{self.port}"
        self._version = "1.0" if scene.often(0.08) else "1.1"
        self.headers = {"Host": host, **self._habits(host)}
        self._server = {"Server": scene.pick(*_SERVERS)} if scene.often(0.85) else {}
        if scene.often(0.8):
            self._server["Date"] = formatdate(scene.number(1_400_000_000, 1_800_000_000), usegmt=True)
        self._server |= self._some(
            {
                "X-Powered-By": f"PHP/{scene.number(5, 8)}.{scene.number(0, 4)}.{scene.number(0, 30)}",
                "Set-Cookie": f"{scene.one_of('PHPSESSID JSESSIONID sid')}={scene.token(16, 32)}; path=/",
                "Cache-Control": scene.pick("no-cache", "no-store, no-cache, must-revalidate", "private"),
                "X-Frame-Options": "SAMEORIGIN",
                "ETag": f'"{scene.noise(4, 12).hex()}"',
            },
            0.25,
        )
        self._server |= self._some({"Connection": scene.one_of("close keep-alive")}, 0.7)

    def request(self, target: str, body: str | bytes = b"", kind: str = FORM, method: str = "") -> list[Turn]:
        data = as_bytes(body)
        headers = self.headers | ({"Content-Type": kind, "Content-Length": str(len(data))} if data else {})
        head = _head(f"{method or ('POST' if data else 'GET')} {target} HTTP/{self._version}", headers)
        return [ask(head), ask(data)] if self.scene.often(0.3) else [ask(head + data)]

    def response(self, body: str | bytes, kind: str = "text/html", status: int = 200) -> list[Turn]:
        data, headers = as_bytes(body), self._server | {"Content-Type": kind}
        if "gzip" in self.headers.get("Accept-Encoding", "") and len(data) > 200 and self.scene.often(0.25):
            data, headers["Content-Encoding"] = gzip.compress(data, mtime=0), "gzip"
        if status == HTTPStatus.FOUND:
            headers["Location"] = path(self.scene)
        headers["Content-Length"] = str(len(data))
        head = _head(f"HTTP/{self._version} {status} {HTTPStatus(status).phrase}", headers)
        return [answer(head), answer(data)] if self.scene.often(0.35) else [answer(head + data)]

    def refusal(self, *statuses: int) -> list[Turn]:
        status = self.scene.pick(*statuses)
        title = f"{status} {HTTPStatus(status).phrase}"
        short = (
            f"<html>\r\n<head><title>{title}</title></head>\r\n<body><h1>{title}</h1></body>\r\n</html>\r\n"
        )
        body = page(self.scene, title) if self.scene.often(0.2) else self.scene.pick(short, short, "")
        return self.response(body, status=status)

    def any_response(self, result: str = "") -> list[Turn]:
        """The result, a page, a refusal or silence."""
        scene = self.scene
        if result and scene.often(0.35):
            return self.response(scene.pick(result, page(scene, f"<pre>{result}</pre>")))
        kind = scene.chance.random()
        if kind < 0.3:
            return self.response(page(scene))
        if kind < 0.4:
            return self.response(json.dumps(fields(scene, "ok")), "application/json")
        if kind < 0.5:
            return self.response(scene.pick("", "OK", "0\n"), "text/plain")
        return self.refusal(404, 404, 404, 400, 401, 403, 302, 500, 500) if kind < 0.92 else []

    def carrying(self, value: str) -> list[Turn]:
        """A request with the value in its query, its form or its JSON."""
        scene, place = self.scene, self.scene.chance.random()
        if place < 0.55:
            return self.request(f"{path(scene)}?{query(scene, value)}")
        if place < 0.87:
            return self.request(path(scene), query(scene, value))
        return self.request(path(scene), json.dumps(fields(scene, value)), "application/json")

    def dialogue(self, exchanges: Iterable[list[Turn]], pause: float = 0) -> Dialogue:
        turns: list[Turn] = []
        for first, *others in exchanges:
            turns += [first._replace(pause=pause * self.scene.scale(0.7, 1.4) if turns else 0), *others]
        return Dialogue(self.port, turns)

    def _habits(self, host: str) -> dict[str, str]:
        scene, minor = self.scene, self.scene.number(1, 32)
        session = {
            "Cookie": scene.lines(lambda: f"{scene.word()}={scene.token(4, 40)}", 1, 3, "; ")[:-2],
            "Referer": f"http://{host}{path(scene)}",
        }
        if scene.often(0.25):
            return {
                "User-Agent": browser(scene),
                "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/webp,*/*;q=0.8",
                "Accept-Language": scene.pick("en-US,en;q=0.5", "zh-CN,zh;q=0.9", "de,en-GB;q=0.7,en;q=0.3"),
                "Accept-Encoding": "gzip, deflate",
                "Connection": scene.one_of("keep-alive close"),
                **self._some(session | {"Upgrade-Insecure-Requests": "1", "Cache-Control": "max-age=0"}, 0.5),
            }
        agent = scene.pick(
            *[browser(scene)] * 5,
            *(f"curl/7.{50 + minor}.0", f"python-requests/2.{minor}.0", "Go-http-client/1.1", "Mozilla/5.0"),
            *(f"Java/1.8.0_{minor}1", "Python-urllib/3.8", "Wget", f"{scene.word().title()}/2.0"),
        )
        usual = {
            "Accept": "*/*",
            "Accept-Encoding": scene.pick("gzip, deflate", "gzip", "identity"),
            "Connection": scene.one_of("keep-alive close Keep-Alive"),
        }
        login = {"Authorization": f"Basic {b64('admin:' + scene.word())}"}
        return (
            self._some({"User-Agent": agent}, 0.85)
            | self._some(usual, 0.55)
            | self._some(session | login, 0.1)
        )

    def _some(self, headers: dict[str, str], share: float) -> dict[str, str]:
        return {name: value for name, value in headers.items() if self.scene.often(share)}


def _head(first_line: str, headers: dict[str, str]) -> bytes:
    return "\r\n".join(
        [first_line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    ).encode()


def soap(scene: Scene, value: str) -> list[str]:
    """A call's action and its envelope."""
    call, service = f"Set{scene.word().title()}", f"urn:schemas-upnp-org:service:{scene.word().title()}:1"
    tags = [(f"New{name.title()}", text) for name, text in fields(scene, value).items()]
    arguments = scene.pick("", "\n").join(f"<{tag}>{text}</{tag}>" for tag, text in tags)
    envelope = (
        '<?xml version="1.0" ?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"'
        ' s:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/">'
        f'<s:Body><u:{call} xmlns:u="{service}">{arguments}</u:{call}></s:Body></s:Envelope>'
    )
    return [f"{service}#{call}", envelope]


def upload(client: Client, name: str, content: str | bytes) -> list[Turn]:
    scene = client.scene
    if scene.often(0.25):
        return client.request(f"/{name}", content, "application/octet-stream", "PUT")
    boundary = scene.pick(
        f"----WebKitFormBoundary{scene.token(16)}", scene.noise(16).hex(), "-" * 24 + scene.token(16)
    )
    kind = scene.one_of("image/jpeg application/octet-stream text/plain")
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n'
    body = (
        f"{head}Content-Type: {kind}\r\n\r\n".encode()
        + as_bytes(content)
        + f"\r\n--{boundary}--\r\n".encode()
    )
    return client.request(path(scene), body, f"multipart/form-data; boundary={boundary}")
