"""Recognises a TCP service by a segment's first bytes, and notes logins. Nothing is reassembled."""

import numpy as np

from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Service
from sensors.byte_layout import be16, be32, byte, find, has, text, word
from sensors.decode.ftp import announced_port
from sensors.decode.http import read_http
from sensors.decode.irc import read_irc
from sensors.packet_layout import Mark

_SSH, _POP3_OK, _PASSWORD = word(b"SSH-"), word(b"+OK "), word(b"PASS")
_SMTP_HELLOS = (word(b"EHLO"), word(b"HELO"))
_GREETINGS = (word(b"220 "), word(b"220-"))
_FTP_ASKS_PASSWORD = word(b"331 ")
_REFUSALS = (word(b"530 "), word(b"535 "))
_UPPER_CASE = 0xDFDFDFDF
_FTP, _SMTP, _MQTT, _MQTT_3_1 = text(b"FTP"), text(b"SMTP"), text(b"\0\4MQTT"), text(b"\0\6MQIsdp")
_INCORRECT, _FAILED, _DENIED = text(b"ncorrect"), text(b"n failed"), text(b"s denied")
_TELNET_PORTS = (23, 2323)
_PROMPT_STARTS = (word(b"Logi"), word(b"\r\nLo"), word(b"\r\n\r\n"))
_LONGEST_PROMPT = 160
_TLS_HANDSHAKE, _CLIENT_HELLO, _SERVER_HELLO = 22, 1, 2
_MQTT_CONNECT, _MQTT_CONNACK = 0x10, 0x20
# Bad name or password, and not authorised: in MQTT 3, then in MQTT 5.
_MQTT_REFUSALS = (4, 5, 0x86, 0x87)


@compiled
def read_segment(data: np.ndarray, at: int, end: int, packet: Row, open_headers: np.ndarray) -> None:
    """At least three bytes of payload were captured."""
    if _is_tls(data, at):
        packet["service"] = Service.SSL
        packet["marks"] |= _tls_speaker(data, at, end)
    elif _is_telnet(data, at, end):
        packet["service"] = Service.TELNET
    elif at + 4 <= end and not (
        read_http(data, at, end, packet, open_headers) or read_irc(data, at, end, packet)
    ):
        packet["service"] = _service(data, at, end, packet["payload"])
        if packet["service"] == Service.MQTT:
            packet["marks"] |= Mark.FROM_CLIENT
        packet["ftp_data_port"] = announced_port(data, at, end)
        if be32(data, at) & _UPPER_CASE == _PASSWORD:
            packet["marks"] |= Mark.PASSWORD
        elif _refuses_login(data, at, end, packet):
            packet["marks"] |= Mark.LOGIN_REFUSED


@compiled
def _service(data: np.ndarray, at: int, end: int, size: int) -> Service:
    start = be32(data, at)
    if start == _SSH:
        return Service.SSH
    if start in _GREETINGS and find(data, at, end, _SMTP) > 0:
        return Service.SMTP
    if start == _FTP_ASKS_PASSWORD or (start in _GREETINGS and find(data, at, end, _FTP) > 0):
        return Service.FTP
    if start & _UPPER_CASE in _SMTP_HELLOS:
        return Service.SMTP
    if start == _POP3_OK:
        return Service.POP3
    if _is_mqtt_connect(data, at, end):
        return Service.MQTT
    return Service.MODBUS if _is_modbus(data, at, end, size) else Service.NONE


@compiled
def _is_tls(data: np.ndarray, at: int) -> bool:
    return 20 <= byte(data, at) <= 23 and 0x0300 <= be16(data, at + 1) <= 0x0304


@compiled
def _tls_speaker(data: np.ndarray, at: int, end: int) -> int:
    """A hello repeats the version after its length, which an encrypted handshake message does not."""
    if at + 11 > end or byte(data, at) != _TLS_HANDSHAKE or byte(data, at + 6) or byte(data, at + 9) != 3:
        return 0
    kind = byte(data, at + 5)
    return (
        Mark.FROM_CLIENT.value if kind == _CLIENT_HELLO else Mark.FROM_SERVER.value * (kind == _SERVER_HELLO)
    )


@compiled
def _is_telnet(data: np.ndarray, at: int, end: int) -> bool:
    """WILL, WON'T, DO or DON'T with a known option, alone or before another command."""
    negotiates = 0xFFFB <= be16(data, at) <= 0xFFFE and byte(data, at + 2) < 50
    return negotiates and (at + 3 == end or byte(data, at + 3) == 0xFF)


@compiled
def _is_mqtt_connect(data: np.ndarray, at: int, end: int) -> bool:
    name = at + (3 if byte(data, at + 1) & 0x80 else 2)
    return byte(data, at) == _MQTT_CONNECT and (
        has(data, name, end, _MQTT) or has(data, name, end, _MQTT_3_1)
    )


@compiled
def _is_modbus(data: np.ndarray, at: int, end: int, size: int) -> bool:
    """Protocol 0, the right length and a public function code."""
    if at + 8 > end or size > 260:
        return False
    return be32(data, at + 2) == size - 6 and 1 <= byte(data, at + 7) & 0x7F <= 43


@compiled
def _refuses_login(data: np.ndarray, at: int, end: int, packet: Row) -> bool:
    start, size = be32(data, at), packet["payload"]
    if start in _REFUSALS:
        return True
    if start >> 24 == _MQTT_CONNACK and start >> 8 & 0xFFFF == (size - 2) << 8:
        return start & 0xFF in _MQTT_REFUSALS
    if size > _LONGEST_PROMPT or not (packet["sport"] in _TELNET_PORTS or start in _PROMPT_STARTS):
        return False
    return (
        max(find(data, at, end, _INCORRECT), find(data, at, end, _FAILED), find(data, at, end, _DENIED)) > 0
    )
