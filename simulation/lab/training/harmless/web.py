"""Browsing, and the web interfaces of devices."""

from urllib.parse import quote

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.services import BROWSER, cgi, web_server
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import ANY_PORT, converse, drawn, run_all, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.http_messages import Session, path
from simulation.lab.training.harmless.link import Link

PACKAGES = "chromium nginx-light"
_STATUSES = (*[200] * 10, 304, 304, 302, 301, 404)
_NGINX = """user root; daemon off; master_process off; pid /tmp/nginx.pid; events {}
http { access_log off; gzip on; types { text/html html; text/css css; image/jpeg jpg; text/javascript js; }
    server { listen 80; listen 8080; root /www; error_page 405 =200 $uri; } }
"""


@service(80, 80, 80, 8080, outside=1)
def _pages(link: Link) -> None:
    session, draw = Session(link, browser=True, bare=0.05), link.draw
    for _ in link.turns(8, 0.02, 4):
        kind = draw.pick("html js css jpg jpg json")
        session.get(path(draw, kind, draw.choice([0, 0, 3])), kind, draw.choice(_STATUSES))


@service(80, outside=1)
def _trackers(link: Link) -> None:
    session, draw = Session(link, browser=True, bare=0), link.draw
    for _ in link.turns(3, 0.1, 5):
        page = quote(f"http://{draw.name()}{path(draw, 'html', 3)}", safe=draw.choice(["", "/:"]))
        state = quote(documents.json_text(draw, 4), safe=draw.choice(["", "{}:,[]"]))
        target = f"{path(draw, query=30)}&url={page}" + draw.choice(["", f"&d={state}", ";sz=300x250;ord=1?"])
        if draw.maybe(0.75):
            session.get(target, "ok js jpg json", draw.choice([200, 200, 302]))
        else:
            session.post(target, "json form base64", "ok json")


@service(80, 80, 80, 8080, 8000, 81, 5000, ANY_PORT, outside=0.1)
def _device_pages(link: Link) -> None:
    session, draw = Session(link, browser=True, bare=0.9), link.draw
    for _ in link.turns(5, 0.05, 5):
        script = draw.pick("/cgi-bin /goform /cgi-bin/luci /admin /api") + path(draw, "cgi php asp htm")
        match draw.pick("file file poll form login missing"):
            case "file":
                session.get(path(draw, kind := draw.pick("html js css jpg")), kind, draw.choice(_STATUSES))
            case "poll":
                session.get(f"{script}?{documents.form(draw, 4)}&_={draw.epoch()}", "json xml txt jpg")
            case "form":
                session.post(script, "form form json", "html json ok")
            case "login":
                typed = f"username=admin&password={quote(draw.brand() + draw.pick('! # 1 $7 @24'))}"
                body = ("application/x-www-form-urlencoded", typed.encode())
                session.exchange("POST /login.cgi", documents.document(draw, "html ok"), body, 302)
            case _:
                missing = draw.pick("/favicon.ico /apple-touch-icon.png /js/app.js.map /")
                session.get(missing, "html", 401 if missing == "/" else 404)


@service(80, 8080, 8123, 9000, ANY_PORT)
def _websocket(link: Link) -> None:
    session, draw = Session(link, browser=link.draw.maybe()), link.draw
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade"}
    session.headers |= upgrade | {"Sec-WebSocket-Key": draw.base64(16, 16), "Sec-WebSocket-Version": "13"}
    accepted = upgrade | {"Sec-WebSocket-Accept": draw.base64(20, 20)}
    session.exchange(f"GET {path(draw)}", ("text/plain", b""), status=101, served=accepted)
    for _ in link.turns(25, 0.1, 5, least=2):
        if draw.maybe():
            link.send(_frame(documents.json_text(draw, 4).encode(), draw.randbytes(4)))
        link.reply(_frame(documents.json_text(draw, 10).encode(), b""))


def _frame(text: bytes, mask: bytes) -> bytes:
    masked = 0x80 if mask else 0
    length = bytes([masked | len(text)]) if len(text) < 126 else bytes([masked | 126]) + len(text).to_bytes(2)
    return b"\x81" + length + mask + (bytes(b ^ mask[at % 4] for at, b in enumerate(text)) if mask else text)


def publish(draw: Draw, host: Host, kinds: str, count: int = 30) -> list[str]:
    """Writes files under /www, and returns their paths."""
    paths = [path(draw, kinds) for _ in range(count)]
    for each in paths:
        host.write(f"/www{each}", documents.document(draw, each.rpartition(".")[2])[1])
    return paths


def nginx(host: Host) -> None:
    host.write("/etc/nginx.conf", _NGINX)
    host.serve("mkdir -p /var/lib/nginx; nginx -e stderr -c /etc/nginx.conf", 80)


@ordinary
def browsing(lab: Lab) -> None:
    """Browsers fetch pages and their parts, and report to advertisers with long queries."""
    converse(lab, _pages, _pages, _trackers, flows=120)


@ordinary
def device_interfaces(lab: Lab) -> None:
    """Browsers log in to devices by address, fill in forms, poll scripts and miss icons."""
    converse(lab, _device_pages, flows=120)


@ordinary
def websockets(lab: Lab) -> None:
    """Dashboards and devices hold WebSockets that carry JSON."""
    converse(lab, _websocket, flows=50)


@ordinary
def headless_browser(lab: Lab) -> None:
    """Chromium loads a page whose parts come from nginx outside and lighttpd on a device."""
    draw, parts = drawn(lab), []
    tags = {"jpg": '<img src="{}">', "js": '<script async src="{}"></script>'}
    for host in (lab.cloud, lab.device):
        for each in [*publish(draw, host, "jpg js css"), path(draw, "jpg"), path(draw, "js")]:
            site = draw.choice([f"{draw.pick('www cdn img api')}.site.example", lab.cloud.ip])
            url = f"http://{site if host is lab.cloud else host.ip}{each}?{documents.form(draw, 5)}"
            parts.append(tags.get(each.rpartition(".")[2], '<link rel="stylesheet" href="{}">').format(url))
    lab.cloud.write(
        "/www/index.html", f"<script>document.cookie='id={draw.token()}'</script>{''.join(parts)}"
    )
    nginx(lab.cloud)
    web_server(lab.device)
    options = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking"
    names = f"--host-resolver-rules='MAP *.site.example {lab.cloud.ip}'"
    lab.laptop.run(f"/usr/lib/chromium/chromium {options} {names} --dump-dom http://{lab.cloud.ip}/", "<img")


@ordinary
def command_line_clients(lab: Lab) -> None:
    """curl, wget and BusyBox fetch documents from nginx, lighttpd and BusyBox, and post to scripts."""
    draw, commands = drawn(lab), []
    cgi(lab.device, "api", """printf 'Content-Type: application/json\\n\\n{"result": %s}' $RANDOM""")
    remote, local = (publish(draw, host, "html json xml txt jpg") for host in (lab.cloud, lab.device))
    nginx(lab.cloud)
    web_server(lab.device)
    lab.device.serve("busybox httpd -f -p 8080 -h /www", 8080)
    lab.laptop.write("/etc/hosts", f"{lab.cloud.ip} {(name := lab.domain())}\n")
    for number in range(90):
        device = f"http://{lab.device.ip}{draw.choice(['', ':8080'])}"
        url = draw.choice([device + draw.choice(local), f"http://{name}{draw.choice(remote)}"])
        fetch = draw.choice(["curl -sf", "curl -sI", "wget -qO-", "busybox wget -qO-", BROWSER])
        lab.laptop.write(f"/tmp/{number}", documents.document(draw, "json form xml")[1])
        post = draw.choice(
            ["curl -sf --json @", "curl -sf -d @", "curl -sf -F f=@", "wget -qO- --post-file="]
        )
        commands.append(f"{fetch} {url}" if draw.maybe(0.7) else f"{post}/tmp/{number} {device}/cgi-bin/api")
    run_all(lab, lab.laptop, commands)
