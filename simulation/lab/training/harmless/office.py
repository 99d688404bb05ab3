"""File servers, databases, mail and printing."""

import base64
import struct

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import converse, drawn, run_all, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.http_messages import Session
from simulation.lab.training.harmless.link import Link

PACKAGES = "redis-server rsync samba smbclient vsftpd"
_SAMBA = """[global]
map to guest = bad user
guest account = root
server min protocol = NT1
load printers = no
[files]
path = /srv
guest ok = yes
read only = no
"""
_SAMBA_FOLDERS = "/run/samba /var/lib/samba/private /var/cache/samba /var/log/samba"
_VSFTPD = """listen=YES
run_as_launching_user=YES
anonymous_enable=YES
ftp_username=root
anon_root=/srv
write_enable=YES
anon_upload_enable=YES
anon_other_write_enable=YES
seccomp_sandbox=NO
isolate=NO
isolate_network=NO
"""


def _files(lab: Lab, draw: Draw) -> list[str]:
    """The device and the laptop have the same, in /srv."""
    files = [f"{draw.key()}{number}.{draw.pick('txt txt xml json jpg jpg bin')}" for number in range(15)]
    for file in files:
        for host in (lab.device, lab.laptop):
            host.write(f"/srv/{file}", documents.document(draw, file.rpartition(".")[2])[1])
    return files


def _letter(draw: Draw) -> str:
    attachment = base64.encodebytes(documents.picture(draw, 20_000)).decode() * draw.maybe(0.4)
    header = (
        f"From: <{draw.brand()}@{draw.domain()}>\nSubject: {draw.words(1, 8)}\nMessage-ID: <{draw.uuid()}>"
    )
    return f"{header}\nMIME-Version: 1.0\n\n{draw.words(5, 400)}\n{attachment}".replace("\n", "\r\n")


@service(25, 587)
def _smtp(link: Link) -> None:
    draw = link.draw
    link.reply(f"220 {draw.name()} ESMTP\r\n")
    link.ask(f"EHLO {draw.brand()}\r\n", "250-PIPELINING\r\n250-SIZE 10240000\r\n250 AUTH PLAIN LOGIN\r\n")
    if draw.maybe():
        link.ask(f"AUTH PLAIN {draw.base64(15, 40)}\r\n", "235 2.7.0 Authentication successful\r\n")
    for verb in ("MAIL FROM", "RCPT TO"):
        link.ask(f"{verb}:<{draw.brand()}@{draw.domain()}>\r\n", "250 2.1.0 Ok\r\n")
    link.ask("DATA\r\n", "354 End data with <CR><LF>.<CR><LF>\r\n")
    link.ask(f"{_letter(draw)}.\r\n", f"250 2.0.0 Ok: queued as {draw.hex(10).upper()}\r\n")
    link.ask("QUIT\r\n", "221 2.0.0 Bye\r\n")


@service(110, 143)
def _mailbox(link: Link) -> None:
    draw, letter = link.draw, _letter(link.draw) * link.draw.maybe()
    if link.port == 110:
        link.reply("+OK POP3 ready\r\n")
        for command in (f"USER {draw.brand()}", f"PASS {draw.letters(10)}", "STAT", "RETR 1", "QUIT"):
            link.ask(f"{command}\r\n", f"+OK {letter * ('RETR' in command)}\r\n")
    else:
        link.reply("* OK [CAPABILITY IMAP4rev1 SASL-IR IDLE] ready\r\n")
        commands = (f"LOGIN {draw.brand()} {draw.letters(10)}", "SELECT INBOX", "FETCH 1 BODY[]", "LOGOUT")
        for tag, command in enumerate(commands):
            link.ask(f"a{tag} {command}\r\n", f"{letter * ('FETCH' in command)}a{tag} OK Completed\r\n")


@service(9100, 631, outside=0)
def _printing(link: Link) -> None:
    draw = link.draw
    postscript = "".join(f"{draw.size(1, 600)} 72 moveto ({draw.words(2, 9)}) show\n" for _ in range(90))
    job = draw.choice([b"%!PS-Adobe-3.0\n" + postscript.encode(), b"%PDF-1.7\n" + draw.blob(2000, 60_000)])
    if link.port == 631:
        attributes = b"\2\0\0\x0b\0\0\0\1\1G\0\x12attributes-charset\0\5utf-8" + draw.fields(60, 600)
        body = ("application/ipp", attributes + job * draw.maybe(0.3))
        Session(link).exchange("POST /ipp/print", ("application/ipp", draw.fields(100, 5000)), body)
    elif draw.maybe(0.3):
        link.ask(
            "\x1b%-12345X@PJL INFO STATUS\r\n", '@PJL INFO STATUS\r\nCODE=10001\r\nDISPLAY="Ready"\r\n\f'
        )
    else:
        link.send(f'\x1b%-12345X@PJL JOB NAME="{draw.words(1, 4)}"\r\n'.encode() + job)


def _statement(draw: Draw) -> str:
    columns, table = draw.words(1, 8, ", "), draw.key()
    return draw.choice(
        [
            f"SELECT {columns} FROM {table} WHERE {draw.key()} = '{draw.value()}' ORDER BY 1 LIMIT 50",
            f"INSERT INTO {table} ({columns}) VALUES ('{draw.stamp()}', {draw.size(1, 9999)})",
            f"UPDATE {table} SET {draw.key()} = '{draw.value()}' WHERE id = {draw.size(1, 9999)};",
            "SELECT 1",
        ]
    )


@service(3306, 5432, 1433, outside=0.1)
def _sql(link: Link) -> None:
    """Framed as by MySQL, PostgreSQL or SQL Server."""
    draw = link.draw

    def framed(body: bytes) -> bytes:
        return {
            3306: struct.pack("<I", len(body) + 1) + b"\3",
            5432: b"Q" + struct.pack(">I", len(body) + 4),
            1433: struct.pack(">BBHI", 1, 1, len(body) + 8, 256),
        }[link.port] + body

    if link.port == 3306:
        link.reply(framed(b"8.0.36\0" + draw.fields(40, 40) + b"mysql_native_password\0"))
    link.ask(framed(draw.fields(40, 250)), framed(draw.fields(7, 400)))
    for _ in link.turns(25, 0.005, 3):
        statement = _statement(draw).encode("utf-16-le" if link.port == 1433 else "ascii")
        link.ask(framed(statement), framed(draw.fields(7, 3000)))


@service(6379)
def _redis(link: Link) -> None:
    draw = link.draw
    for _ in link.turns(15, 0.01, 3):
        key = draw.words(1, 3, ":")
        words = draw.choice([["PING"], ["GET", key], ["SET", key, documents.json_text(draw)], ["DBSIZE"]])
        link.request(f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words))


@ordinary
def windows_shares(lab: Lab) -> None:
    """smbclient lists, reads and writes files on Samba, by SMB 1, 2 and 3."""
    draw = drawn(lab)
    files = _files(lab, draw)
    lab.device.write("/etc/samba/smb.conf", _SAMBA)
    # Samba looks up its own name for each client.
    lab.device.write("/etc/hosts", f"{lab.device.ip} {lab.device.name}\n")
    lab.device.serve(f"mkdir -p {_SAMBA_FOLDERS}; sleep infinity | smbd --foreground --no-process-group", 445)
    lab.laptop.write("/etc/samba/smb.conf", "[global]\nclient min protocol = NT1\n")
    commands = (
        f"smbclient //{lab.device.ip}/files -U {draw.brand()}%guest -m {draw.pick('NT1 SMB2 SMB3')}"
        f" -p {draw.pick('445 445 139')} -c 'lcd /srv; {draw.choice(['ls', f'get {file}', f'put {file}'])}'"
        for file in files
    )
    run_all(lab, lab.laptop, commands)


@ordinary
def file_transfers(lab: Lab) -> None:
    """Documents and pictures go to and from vsftpd and an rsync daemon."""
    draw = drawn(lab)
    files, server = _files(lab, draw), lab.device.ip
    lab.device.write("/etc/vsftpd.conf", _VSFTPD)
    lab.device.write(
        "/etc/rsyncd.conf", "[files]\npath = /srv\nread only = no\nuid = 0\nreverse lookup = no\n"
    )
    lab.device.serve("vsftpd /etc/vsftpd.conf", 21)
    lab.device.serve("rsync --daemon --no-detach < /dev/null", 873)
    uses = [
        "curl -sS -m 20 ftp://{server}/",
        "curl -sS -m 20 -P - ftp://{server}/{file}",
        "curl -sS -m 20 -T /srv/{file} ftp://{server}/copy-{file}",
        "wget -T 20 -t 1 -O- ftp://{server}/{file}",
        "rsync --timeout 20 -z /srv/{file} {server}::files/",
        "rsync --timeout 20 {server}::files/{file} /tmp/",
    ]
    run_all(lab, lab.laptop, (draw.choice(uses).format(server=server, file=file) for file in files * 2))


@ordinary
def mail_and_printing(lab: Lab) -> None:
    """Mail by SMTP, POP and IMAP, and print jobs, raw and by IPP."""
    converse(lab, _smtp, _mailbox, _printing, flows=60, seconds=10)


@ordinary
def sql_queries(lab: Lab) -> None:
    """Applications read and write rows."""
    converse(lab, _sql, flows=45)


@ordinary
def redis_cache(lab: Lab) -> None:
    """Applications keep JSON in Redis."""
    lab.device.serve("redis-server --protected-mode no", 6379)
    converse(lab, _redis, flows=35, real_server=lab.device)
