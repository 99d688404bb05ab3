"""HTTP as browsers, apps and small devices write it, and as their servers answer."""

import gzip
from email.utils import formatdate
from http import HTTPStatus

from simulation.lab.training.harmless.documents import document, form
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link

_SYSTEMS = (
    "Windows NT 10.0; Win64; x64|Windows NT 6.1; WOW64|X11; Linux x86_64|Macintosh; Intel Mac OS X 10_15_7"
    "|Linux; Android 9; K|iPhone; CPU iPhone OS 16_5 like Mac OS X|SMART-TV; Linux; Tizen 5.0"
)
_LIBRARIES = "okhttp python-requests Go-http-client Java curl Wget Dalvik gSOAP lwIP ESP8266HTTPClient axios"
_SERVERS = "nginx|Apache/2.4.41 (Ubuntu)|Microsoft-IIS/10.0|lighttpd|GoAhead-Webs|Boa/0.94.14|AmazonS3|httpd"
Headers = dict[str, str]


def browser_headers(draw: Draw, host: str) -> Headers:
    engines = [
        f"AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{draw.version()} Safari/537.36",
        f"Gecko/20100101 Firefox/{draw.randint(30, 130)}.0",
    ]
    headers = {
        "User-Agent": f"Mozilla/5.0 ({draw.pick(_SYSTEMS, '|')}) {draw.choice(engines)}",
        "Accept": draw.pick("*/* text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8 image/*"),
        "Accept-Language": draw.pick("en-US,en;q=0.5 de-DE,de;q=0.9,en;q=0.7 en-gb zh-CN"),
        "Accept-Encoding": "gzip, deflate",
        "Connection": "keep-alive",
    }
    if draw.maybe(0.75):
        headers["Referer"] = f"http://{host}{path(draw, 'html')}"
    if draw.maybe():
        headers["Cookie"] = "; ".join(f"{draw.key()}={draw.token()}" for _ in range(draw.size(1, 9)))
    return headers


def app_headers(draw: Draw) -> Headers:
    """From none at all to a few."""
    product = draw.choice([draw.pick(_LIBRARIES), draw.brand().title()])
    optional = {
        "User-Agent": (f"{product}/{draw.version()}", 0.65),
        "Accept": (draw.pick("*/* application/json"), 0.5),
        "Accept-Encoding": (draw.pick("gzip identity"), 0.3),
        "Connection": (draw.pick("close Keep-Alive"), 0.5),
        "Authorization": (draw.choice([f"Basic {draw.base64(9, 24)}", f"Bearer {draw.token()}"]), 0.2),
        f"X-{draw.word().title()}-Id": (draw.token(), 0.25),
    }
    return {name: value for name, (value, share) in optional.items() if draw.maybe(share)}


def path(draw: Draw, endings: str = "", query: int = 0) -> str:
    ending = f".{draw.pick(endings)}" if endings else ""
    return f"/{draw.words(1, 4, '/')}{ending}" + (f"?{form(draw, query)}" if query else "")


def head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join(
        [first_line, *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
    ).encode()


class Session:
    """A client and a server that keep their manners for a connection."""

    def __init__(self, link: Link, *, browser: bool = False, bare: float = 0.4) -> None:
        self._link, draw = link, link.draw
        address = f"[{link.server_ip}]" if ":" in link.server_ip else link.server_ip
        host = (address if draw.maybe(bare) else draw.any_name()) + f":{link.port}" * (link.port != 80)
        self.headers = {"Host": host} | (browser_headers(draw, host) if browser else app_headers(draw))
        self._version = "HTTP/1.0" if not browser and draw.maybe(0.12) else "HTTP/1.1"
        self._splits = draw.maybe(0.35), draw.maybe(0.35)
        optional = {
            "Server": (draw.pick(_SERVERS, "|"), 0.75),
            "Date": (formatdate(draw.epoch(), usegmt=True), 0.75),
            "Connection": (draw.pick("close keep-alive"), 0.6),
            "Cache-Control": (draw.pick("no-cache|max-age=3600|private, no-store", "|"), 0.5),
            "ETag": (f'"{draw.hex(draw.size(8, 32))}"', 0.3),
            "Set-Cookie": (f"{draw.key()}={draw.token()}; Path=/; HttpOnly", 0.2),
            "X-Request-Id": (draw.token(), 0.25),
            "Via": (f"1.1 {draw.cloud_name()}", 0.15),
        }
        self._served = {name: value for name, (value, share) in optional.items() if draw.maybe(share)}

    def exchange(
        self,
        request: str,
        answer: tuple[str, bytes],
        body: tuple[str, bytes] | None = None,
        status: int = 200,
        served: Headers | None = None,
    ) -> None:
        """`request` is the method and the target. A body is its media type and its content."""
        link, (media_type, content) = self._link, answer
        described = {"Content-Type": body[0], "Content-Length": str(len(body[1]))} if body else {}
        asked = head(f"{request} {self._version}", self.headers | described)
        for part in _writes(asked, body[1] if body else b"", self._splits[0]):
            link.send(part)
        served = self._served | (served or {})
        if status >= 300:
            phrase = f"{status} {HTTPStatus(status).phrase}"
            page = f"<html><head><title>{phrase}</title></head><body><h1>{phrase}</h1></body></html>\n"
            media_type, content = "text/html", b"" if status == 304 else page.encode()
        elif "gzip" in self.headers.get("Accept-Encoding", "") and "text" in media_type and link.draw.maybe():
            content, served["Content-Encoding"] = gzip.compress(content, mtime=0), "gzip"
        served |= {"Content-Type": media_type, "Content-Length": str(len(content))}
        link.pause(0.001, 0.3)
        answered = head(f"{self._version} {status} {HTTPStatus(status).phrase}", served)
        for part in _writes(answered, b"" if request.startswith("HEAD") else content, self._splits[1]):
            link.reply(part)

    def get(self, target: str, kinds: str, status: int = 200) -> None:
        self.exchange(f"GET {target}", document(self._link.draw, kinds), status=status)

    def post(self, target: str, kinds: str, answers: str, status: int = 200) -> None:
        draw = self._link.draw
        self.exchange(f"POST {target}", document(draw, answers), document(draw, kinds), status)


def _writes(header: bytes, content: bytes, split: bool) -> list[bytes]:
    return [header, content] if split else [header + content]
