"""Counts HTTP/1 requests and the bytes of response headers. RTSP has the same shape, and is told apart."""

import numpy as np

from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Service
from sensors.byte_layout import be32, byte, find, has, text, word
from sensors.packet_layout import Mark

OPEN_HEADER_SLOTS = 1024

_HTTP_METHODS = b"GET ,POST,HEAD,PUT ,DELE,OPTI,PATC,CONN,TRAC,PROP,SUBS,UNSU,NOTI"
_RTSP_METHODS = b"DESC,SETU,PLAY,PAUS,TEAR,ANNO,RECO,GET_,SET_"
_METHODS = tuple(map(word, (_HTTP_METHODS + b"," + _RTSP_METHODS).split(b",")))
_HTTP, _RTSP, _UNAUTHORISED = text(b"HTTP/1."), text(b"RTSP/"), text(b" 401")
_LINE_END, _BLANK_LINE, _SPACE = text(b"\r\n"), text(b"\r\n\r\n"), text(b" ")
_VERSION_AND_LINE_END = len(b"HTTP/1.1\r\n")
_LONGEST_METHOD = 16


@compiled
def read_http(data: np.ndarray, at: int, end: int, packet: Row, open_headers: np.ndarray) -> bool:
    """`open_headers` remembers the segments that will continue a response's headers."""
    expected = _segment_key(packet, 0)
    continued = open_headers[slot_of(expected, len(open_headers))] == expected
    is_http = has(data, at, end, _HTTP)
    if is_http or has(data, at, end, _RTSP):
        packet["service"] = Service.HTTP if is_http else Service.RTSP
        # RTSP's servers send requests too.
        packet["marks"] |= Mark.FROM_SERVER.value if is_http else 0
        if has(data, at + 8, end, _UNAUTHORISED):
            packet["marks"] |= Mark.LOGIN_REFUSED
    elif not continued:
        return _read_requests(data, at, end, packet)
    if is_http or continued:
        _read_response_headers(data, at, end, packet, open_headers)
    return True


@compiled
def _segment_key(packet: Row, ahead: int) -> np.uint64:
    return mix(mix(packet["dst_lo"], packet["dport"]), (packet["seq"] + ahead) & 0xFFFFFFFF)


@compiled
def _read_response_headers(
    data: np.ndarray, at: int, end: int, packet: Row, open_headers: np.ndarray
) -> None:
    packet["marks"] |= Mark.HTTP_RESPONSE
    body = at + 2 if has(data, at, end, _LINE_END) else find(data, at, end, _BLANK_LINE)
    packet["http_header_bytes"] = body - at if body > 0 else packet["payload"]
    if body < 0 and end - at == packet["payload"]:
        following = _segment_key(packet, packet["payload"])
        open_headers[slot_of(following, len(open_headers))] = following


@compiled
def _read_requests(data: np.ndarray, at: int, end: int, packet: Row) -> bool:
    """A segment may hold several requests, one after the other."""
    while at >= 0 and at + 4 <= end:
        service = _request_service(data, at, end)
        if service == Service.NONE:
            break
        packet["service"] = service
        packet["http_requests"] += service == Service.HTTP
        packet["marks"] |= Mark.FROM_CLIENT.value if service == Service.HTTP else 0
        at = find(data, at, end, _BLANK_LINE)
    return packet["service"] != Service.NONE


@compiled
def _request_service(data: np.ndarray, at: int, end: int) -> Service:
    if not ord("A") <= byte(data, at) <= ord("Z") or be32(data, at) not in _METHODS:
        return Service.NONE
    line_end = find(data, at, end, _LINE_END)
    if line_end < 0:
        # A long or cut line: a path after the method is evidence enough.
        target = find(data, at, min(end, at + _LONGEST_METHOD), _SPACE)
        return Service.HTTP if 0 < target < end and byte(data, target) == ord("/") else Service.NONE
    version = max(at, line_end - _VERSION_AND_LINE_END)
    if has(data, version, end, _HTTP):
        return Service.HTTP
    return Service.RTSP if has(data, version, end, _RTSP) else Service.NONE
