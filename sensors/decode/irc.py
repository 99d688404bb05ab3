"""Recognises IRC by a segment's first line, at any point of a connection and on any port."""

import numpy as np

from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Service
from sensors.byte_layout import be32, byte, has, text, word
from sensors.packet_layout import Mark
from sensors.port_layout import is_irc_port

_NICK, _JOIN, _PING, _PONG = word(b"NICK"), word(b"JOIN"), word(b"PING"), word(b"PONG")
_MESSAGES = (word(b"PRIV"), word(b"NOTI"))
_OWN = (_NICK, _JOIN, _PING, _PONG, *_MESSAGES)
_RELAYED = (*_OWN, word(b"MODE"), word(b"PART"), word(b"QUIT"), word(b"KICK"), word(b"TOPI"))
_PRIVMSG, _NOTICE, _TRAILING = text(b"PRIVMSG "), text(b"NOTICE "), text(b" :")
_SPACE, _COLON, _DOT, _CHANNEL, _CR, _LF = b" :.#\r\n"
_DIGITS = word(b"000 ")
_LONGEST_WORD = 128


@compiled
def read_irc(data: np.ndarray, at: int, end: int, packet: Row) -> bool:
    """At least four bytes were captured."""
    if byte(data, at) == _COLON and _is_relayed(data, at, end):
        packet["marks"] |= Mark.FROM_SERVER
    elif be32(data, at) not in _OWN or not _is_command(data, at, end):
        return False
    elif is_irc_port(packet["sport"]) != is_irc_port(packet["dport"]):
        packet["marks"] |= Mark.FROM_SERVER if is_irc_port(packet["sport"]) else Mark.FROM_CLIENT
    elif be32(data, at) in (_NICK, _JOIN, _PONG) or has(data, at, end, _PRIVMSG):
        packet["marks"] |= Mark.FROM_CLIENT
    packet["service"] = Service.IRC
    return True


@compiled
def _word_end(data: np.ndarray, at: int, end: int) -> int:
    limit = min(end, at + _LONGEST_WORD)
    while at < limit and _SPACE < byte(data, at) < 0x7F:
        at += 1
    return at


@compiled
def _is_relayed(data: np.ndarray, at: int, end: int) -> bool:
    """A server puts the origin before a command, or its own name before a reply's three digits."""
    space = _word_end(data, at, end)
    if space == at + 1 or space + 5 > end or byte(data, space) != _SPACE:
        return False
    command = be32(data, space + 1)
    return command in _RELAYED or (command & 0xF0F0F0FF == _DIGITS and _has_dot(data, at, space))


@compiled
def _is_command(data: np.ndarray, at: int, end: int) -> bool:
    """Other protocols say PING too, and so does a shell, but not with a server's name or a colon alone."""
    verb, space = be32(data, at), _word_end(data, at, end)
    if space + 2 > end or byte(data, space) != _SPACE:
        return False
    after = _word_end(data, space + 1, end)
    if verb in _MESSAGES:
        is_message = has(data, at, end, _PRIVMSG) or has(data, at, end, _NOTICE)
        return is_message and has(data, after, end, _TRAILING)
    if space != at + 4:
        return False
    if verb in (_NICK, _JOIN):
        return verb == _NICK or byte(data, space + 1) == _CHANNEL
    is_last = (after < end and byte(data, after) in (_CR, _LF)) or has(data, after, end, _TRAILING)
    return byte(data, space + 1) == _COLON or (is_last and _has_dot(data, space, after))


@compiled
def _has_dot(data: np.ndarray, at: int, end: int) -> bool:
    while at < end and byte(data, at) != _DOT:
        at += 1
    return at < end
