"""Cameras and calls: RTSP, RTP, SIP and STUN."""

import struct

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless.crowd import ANY_PORT, converse, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.http_messages import head
from simulation.lab.training.harmless.link import Link

_STUN_COOKIE = b"\x21\x12\xa4\x42"


def _description(draw: Draw, address: str) -> bytes:
    lines = ["v=0", f"o=- {draw.epoch()} 1 IN IP4 {address}", f"s={draw.words(1, 3)}", "t=0 0"]
    lines += ["m=video 0 RTP/AVP 96", "a=rtpmap:96 H264/90000", f"a=fmtp:96 sprop={draw.base64(12, 40)}", ""]
    return "\r\n".join(lines).encode()


def _rtp(number: int, source: int, content: bytes) -> bytes:
    return struct.pack(">BBHII", 0x80, 96, number, 160 * number, source) + content


@service(554, 554, 8554, outside=0.1)
def _rtsp(link: Link) -> None:
    draw = link.draw
    url = (
        f"rtsp://{link.server_ip}:{link.port}/{draw.pick('live stream1 cam/realmonitor?channel=1&subtype=0')}"
    )
    agent = {"User-Agent": f"{draw.pick('LibVLC Lavf NVR')}/{draw.version()}"}
    methods = ["OPTIONS", "DESCRIBE", "SETUP", "PLAY"][: draw.choice([1, 2, 4, 4, 4])]
    for number, method in enumerate(methods, 1):
        body = _description(draw, link.server_ip) * (method == "DESCRIBE")
        common = {"CSeq": str(number)} | ({"Transport": "RTP/AVP/TCP;interleaved=0-1"} if number == 3 else {})
        answer = head("RTSP/1.0 200 OK", common | {"Content-Length": str(len(body))}) + body
        link.ask(head(f"{method} {url} RTSP/1.0", common | agent), answer)
    for turn in link.turns(80, 0.03, 0.1, least=10) if "PLAY" in methods else ():
        packet = _rtp(turn, link.port, draw.blob(200, 1400))
        link.reply(b"$\0" + len(packet).to_bytes(2) + packet)


@service(ANY_PORT, udp=True)
def _stream(link: Link) -> None:
    draw, source, call = link.draw, link.draw.getrandbits(32), link.draw.maybe()
    for turn in link.turns(150, 0.02, 0.04, least=20):
        content = bytes(draw.choices(b"\xff\xfe\x7e\x7d\xfb\x6f", k=160)) if call else draw.blob(300, 1200)
        link.send(_rtp(turn, source, content))
        if call:
            link.reply(_rtp(turn, source ^ 1, content[::-1]))


@service(5060, udp=True)
def _sip(link: Link) -> None:
    draw = link.draw
    user, method = f"sip:{draw.size(100, 10**9)}@{draw.name()}", draw.pick("REGISTER REGISTER OPTIONS INVITE")
    for turn in link.turns(4, 0.05, 8):
        headers = {
            "Via": f"SIP/2.0/UDP {link.client_ip}:5060;branch=z9hG4bK{draw.hex(12)};rport",
            "From": f"<{user}>;tag={draw.hex(8)}",
            "To": f"<{user}>",
            "Call-ID": draw.token(),
            "CSeq": f"{turn + 1} {method}",
        }
        question = head(f"{method} {user} SIP/2.0", headers | {"User-Agent": draw.brand(), "Expires": "3600"})
        answer = head(f"SIP/2.0 {'200 OK' if turn or draw.maybe() else '401 Unauthorized'}", headers)
        link.ask(question + _description(draw, link.client_ip) * (method == "INVITE"), answer)


@service(3478, 19302, udp=True, outside=1)
def _stun(link: Link) -> None:
    draw, attributes = link.draw, link.draw.choice([0, 0, 8, 76])
    for _ in link.turns(10, 0.1, 8):
        transaction = _STUN_COOKIE + draw.randbytes(12)
        question = struct.pack(">HH", 1, attributes) + transaction + draw.randbytes(attributes)
        link.ask(question, b"\1\1\0\x0c" + transaction + b"\0\x20\0\x08\0\1" + draw.randbytes(6))


@ordinary
def cameras_and_calls(lab: Lab) -> None:
    """Recorders watch cameras, and phones register, find their public address and talk."""
    converse(lab, _rtsp, _stream, _sip, _stun, flows=80)
