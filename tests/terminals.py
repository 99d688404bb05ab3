"""Logins, shells and file transfers, as packets."""

import struct

from redshank.synthetic.conversations import Connection
from redshank.synthetic.packets import Packet, udp_frame

OPTIONS, AGREED = b"\xff\xfd\x18\xff\xfb\x01", b"\xff\xfb\x18\xff\xfa\x18\x00xterm\xff\xf0\xff\xfd\x01"
PE = b"MZ\x90\x00\x03\x00\x00\x00\x04\x00\x00\x00\xff\xff" + bytes(3000)
ARM, MIPS, X86 = 0x28, 0x08, 0x03


def elf(machine=ARM, size=3000):
    return (b"\x7fELF\x01\x01\x01" + bytes(9) + struct.pack("<HH", 2, machine)).ljust(size, b"\0")


def keys(talk, line, echo):
    for key in line:
        talk.ask(bytes([key]))
        if echo:
            talk.answer(bytes([key]))
    return talk.ask(b"\r\0")


def telnet(talk, *refused, accepted=None, by_key=False, negotiated=True):
    """Each try is a user name and a password."""
    if negotiated:
        talk.answer(OPTIONS).ask(AGREED)
    for user, password in (*refused, *([accepted] if accepted else [])):
        talk.answer(b"\r\ncam login: ")
        keys(talk, user, True) if by_key else talk.ask(user + b"\r\n")
        talk.answer(b"\r\nPassword: ")
        keys(talk, password, False) if by_key else talk.ask(password + b"\r\n")
        if (user, password) != accepted:
            talk.answer(b"\r\nLogin incorrect\r\n")
    return talk.answer(b"\r\nLast login: Monday\r\n").answer(b"root@cam:~# \x1b[6n") if accepted else talk


def ftp(talk, *refused, accepted=None):
    talk.answer(b"220 Ready\r\n")
    for pair in (*refused, *([accepted] if accepted else [])):
        talk.ask(b"USER %b\r\n" % pair[0]).answer(b"331 Password?\r\n").ask(b"PASS %b\r\n" % pair[1])
        talk.answer(b"230-Welcome\r\n230 Go on\r\n" if pair == accepted else b"530 No\r\n")
    return talk


def tftp(time, client, server, file, block=512, write=False):
    options = b"blksize\0%d\0" % block * (block != 512)
    asking, answering = (client, 40_069, server, 50_069), (server, 50_069, client, 40_069)
    giving, taking = (asking, answering) if write else (answering, asking)
    steps = [((client, 40_069, server, 69), bytes([0, 1 + write]) + b"file\0octet\0" + options)]
    if options or write:
        steps.append((answering, b"\0\6" + options if options else b"\0\4\0\0"))
    for number, at in enumerate(range(0, len(file) + 1, block), 1):
        steps += [(giving, struct.pack(">HH", 3, number) + file[at : at + block])]
        steps += [(taking, struct.pack(">HH", 4, number))]
    return [Packet(time + n / 100, udp_frame(*ends, data)) for n, (ends, data) in enumerate(steps)]


def connect(time, client, server, port):
    return Connection(time, client, 32_768 + int(time * 7) % 28_000, server, port).open()


def http(talk, answer=b"", *, path="/", host=None, headers="", body=b"", status=200, typed="text/plain"):
    start = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: {host or '203.0.113.9'}\r\n{headers}"
    talk.ask(f"{start}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    head = f"HTTP/1.1 {status} OK\r\nContent-Type: {typed}\r\nContent-Length: {len(answer)}\r\n\r\n"
    return talk.answer(head.encode() + answer).close().packets
