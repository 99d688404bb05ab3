"""Made-up documents of the usual formats."""

import gzip
import json
from urllib.parse import urlencode

from simulation.lab.training.harmless.draw import Draw


def _mapping(draw: Draw, most: int) -> dict[str, object]:
    return {
        draw.key(): [_mapping(draw, 4)] * draw.size(1, 4) if most > 4 and draw.maybe(0.15) else draw.value()
        for _ in range(draw.size(1, most))
    }


def json_text(draw: Draw, most: int = 25) -> str:
    if draw.maybe():
        return json.dumps(_mapping(draw, most), separators=(",", ":"))
    return json.dumps(_mapping(draw, most), indent=draw.choice([None, None, 2, "\t"]))


def elements(draw: Draw, most: int = 30, prefix: str = "") -> str:
    tags = [prefix + draw.key() for _ in range(draw.size(1, most))]
    return draw.choice(["", "\n", "\r\n  "]).join(f"<{tag}>{draw.value()}</{tag}>" for tag in tags)


def xml(draw: Draw) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<root version="1.0">{elements(draw)}</root>\n'


def form(draw: Draw, most: int = 10) -> str:
    return urlencode({draw.key(): draw.value() for _ in range(draw.size(1, most))})


def settings(draw: Draw, most: int = 60) -> str:
    line = draw.choice(["{}={}\n", "var {}='{}';\r\n", " {} {}\n", "{}: {}\n", "\toption {} '{}'\n"])
    return "".join(line.format(draw.key(), draw.value()) for _ in range(draw.size(1, most)))


def javascript(draw: Draw) -> str:
    lines = [
        "function {0}(e,t){{return e&&e.{1}?t[e.{1}]||{{}}:null}};",
        '$("#{0}").on("click",function(){{$.get("/{1}?_="+Date.now())}});',
        "  if ({0} !== undefined) {{\n    document.getElementById('{1}').value = {0};\n  }}\n",
    ]
    return "".join(draw.choice(lines).format(draw.key(), draw.key()) for _ in range(draw.size(3, 200)))


def stylesheet(draw: Draw) -> str:
    rules = range(draw.size(3, 150))
    return "".join(f".{draw.key()}{{color:#{draw.hex(6)};margin:0 {draw.size(1, 40)}px}}\n" for _ in rules)


def html(draw: Draw) -> str:
    rows = "".join(
        f'<div class="{draw.key()}"><a href="/{draw.words(1, 3, "/")}">{draw.words(1, 30)}</a></div>\n'
        for _ in range(draw.size(1, 60))
    )
    script = f"<script>{javascript(draw)[:600]}</script>" * draw.maybe(0.4)
    return f"<!DOCTYPE html>\n<html><head><title>{draw.words(1, 4)}</title>{script}</head>{rows}</html>"


def log_line(draw: Draw) -> str:
    events = [
        draw.words(3, 14),
        f"(root) CMD (cd / && run-parts --report /etc/cron.{draw.pick('hourly daily')})",
        f"Accepted publickey for {draw.brand()} from {draw.address()} port {draw.size(1025, 65000)} ssh2",
        f"IN=eth0 OUT= MAC={draw.randbytes(14).hex(':')} SRC={draw.address()} LEN={draw.size(40, 1500)}",
        f"%LINK-3-UPDOWN: Interface GigabitEthernet0/{draw.randint(1, 48)}, changed state to up",
    ]
    return f"{draw.stamp()} {draw.brand()} {draw.word()}[{draw.size(1, 30000)}]: {draw.choice(events)}\n"


def picture(draw: Draw, most: int = 40_000) -> bytes:
    jpeg = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0\xff\xdb\0C\0"
    tables = bytes(draw.choices(range(2, 100), k=draw.size(64, 500)))
    return draw.choice([jpeg + tables, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"GIF89a"]) + draw.blob(35, most)


def certificate_like(draw: Draw, parts: int) -> bytes:
    """DER: identifiers, hashes and times."""
    body = b"".join(
        b"0\t\6\5+\x0e\3\2\x1a\5\0\4\x14" + draw.randbytes(20) + b"\x18\x0f%d0000Z" % draw.epoch()
        for _ in range(parts)
    )
    return b"0\x82" + len(body).to_bytes(2) + body


def package(draw: Draw, most: int = 200_000) -> bytes:
    """An archive, a firmware image or a signature file."""
    headers = [
        b"!<arch>\ndebian-binary   %d  0     0     100644  4         `\n2.0\n\xfd7zXZ\0" % draw.epoch(),
        b"PK\3\4\x14\0\0\0\x08\0" + draw.fields(20, 90),
        b"\x27\5\x19\x56" + draw.fields(60, 60),
        b"hsqs" + draw.fields(92, 92),
        b"MSCF\0\0\0\0" + draw.fields(60, 200),
        b"\x1f\x8b\x08\0",
        draw.fields(64, 1024) + b"\xff" * draw.size(1, 500),
        b"",
    ]
    return draw.choice(headers) + draw.blob(1500, most)


def document(draw: Draw, kinds: str) -> tuple[str, bytes]:
    """The media type and the content of one of the kinds."""
    texts = {
        "html": ("text/html; charset=utf-8", html),
        "js": ("application/javascript", javascript),
        "css": ("text/css", stylesheet),
        "json": ("application/json", json_text),
        "xml": ("text/xml", xml),
        "txt": ("text/plain", settings),
        "form": ("application/x-www-form-urlencoded", form),
    }
    match kind := draw.pick(kinds):
        case "jpg":
            return "image/jpeg", picture(draw)
        case "bin":
            return "application/octet-stream", package(draw)
        case "fields":
            return "application/x-protobuf", draw.fields(10, 2000)
        case "gz":
            return "application/gzip", gzip.compress(html(draw).encode(), mtime=0)
        case "base64":
            return "text/plain", draw.base64(30, 3000).encode()
        case "ok":
            return "text/plain", draw.pick('OK|ok\n|1|success|{}|{"code":0}|', "|").encode()
    return texts[kind][0], texts[kind][1](draw).encode()
