"""Remote administration: SSH, telnet, VNC, SNMP, syslog and the transfer of settings."""

import struct

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.services import ssh_server
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import converse, drawn, run_all, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link

PACKAGES = "openssh-server rsync snmp snmpd"
_SSHD = (
    "echo sshd:x:100:65534::/run/sshd:/bin/false >> /etc/passwd; mkdir -p /run/sshd; chmod 600 /etc/sshd-key;"
    "/usr/sbin/sshd -D -f /dev/null -h /etc/sshd-key -p 2222 -o StrictModes=no"
    " -o 'Subsystem sftp internal-sftp'"
)
_CHORES = ("uptime", "ls -l /etc", "cat /etc/hosts", "ip address", "date", "ls /usr/sbin", "ip route")
_SWITCH_COMMANDS = (
    "show version|show interfaces status|show vlan|show running-config|terminal length 0|enable"
)
_LINK_DOWN = "1.3.6.1.6.3.1.1.5.3"
_OBJECTS = ("1.3.6.1.2.1.1.3.0", "1.3.6.1.2.1.1.5.0", "1.3.6.1.2.1.2.1.0", "1.3.6.1.2.1.2.2.1.10.1")


def _table(draw: Draw) -> str:
    rows = range(draw.size(1, 30))
    return "".join(
        f"Gi0/{row:<6}{draw.word():<20}connected {draw.size(1, 999):>6}  a-full\r\n" for row in rows
    )


@service(23, outside=0)
def _switch_console(link: Link) -> None:
    draw, by_key = link.draw, link.draw.maybe(0.6)
    prompt = f"\r\n{draw.brand()}-sw{draw.randint(1, 9)}{draw.choice('>#')}"

    def enter(line: str, answer: str, *, echo: bool = True) -> None:
        link.pause(*((0.5, 2) if by_key else (0.005, 0.1)))
        for keys in line if by_key else [line]:
            link.ask(keys, keys * echo)
            link.pause(0.06, 0.3)
        link.ask("\r\n", answer)

    link.reply(b"\xff\xfb\1\xff\xfb\3\xff\xfd\x18\xff\xfd\x1f")
    link.ask(
        b"\xff\xfd\1\xff\xfd\3\xff\xfb\x18\xff\xfb\x1f", "\r\nUser Access Verification\r\n\r\nUsername: "
    )
    enter(draw.pick("admin operator netops"), "\r\nPassword: ")
    enter(draw.letters(9), prompt, echo=False)
    for _ in link.turns(6, 0.1, 2):
        enter(draw.pick(_SWITCH_COMMANDS, "|"), draw.choice([_table, documents.settings])(draw) + prompt)


@service(5900, 5901, outside=0)
def _vnc(link: Link) -> None:
    draw = link.draw
    link.reply("RFB 003.008\n")
    link.ask("RFB 003.008\n", b"\1\2")
    link.ask(b"\2", draw.randbytes(16))
    link.ask(draw.randbytes(16), bytes(4))
    link.ask(b"\1", draw.fields(30, 50))
    for _ in link.turns(40, 0.03, 1, least=4):
        link.ask(draw.choice([b"\3\1\0\0\0\0\4\0\3\0", b"\5\0" + draw.randbytes(4)]), draw.blob(20, 9000))


@service(514, udp=True, outside=0.1)
def _syslog(link: Link) -> None:
    for _ in link.turns(30, 0.01, 5):
        link.send(f"<{link.draw.randrange(192)}>{documents.log_line(link.draw)}")


@service(69, udp=True, outside=0)
def _tftp_upload(link: Link) -> None:
    draw = link.draw
    content = documents.settings(draw, 300).encode()
    link.ask(f"\0\2{draw.brand()}-confg\0octet\0", b"\0\4\0\0")
    for block, start in enumerate(range(0, len(content) + 1, 512), 1):
        link.ask(struct.pack(">HH", 3, block) + content[start : start + 512], struct.pack(">HH", 4, block))


@ordinary
def ssh_administration(lab: Lab) -> None:
    """The owner types, runs single commands and copies files, at Dropbear and OpenSSH."""
    draw, server = drawn(lab), lab.device if lab.chance.random() < 0.7 else lab.cloud
    ssh = f"{ssh_server(server, lab.laptop)} -o UserKnownHostsFile=/dev/null"
    server.write("/etc/sshd-key", lab.laptop.run("cat /key"))
    server.serve(_SSHD, 2222)
    options, commands = ssh.removeprefix("ssh"), []
    for number in range(24):
        lab.laptop.write(f"/tmp/{number}", documents.document(draw, "txt txt json bin")[1])
        exchange = draw.choice(["", *["-o KexAlgorithms=curve25519-sha256"] * 3])
        login = f"{ssh} {exchange} -p {draw.pick('22 2222')} {server.ip}"
        keys = "".join(f"{chore}\n" for chore in [*draw.sample(_CHORES, draw.randint(1, 4)), "exit"])
        lab.laptop.write(f"/tmp/keys{number}", keys)
        typist = 'sleep 3; while IFS= read -rN1 key; do printf %s "$key"; sleep 0.$((RANDOM % 3 + 1)); done'
        uses = [
            f"{login} {draw.choice(_CHORES)}",
            f"({typist} < /tmp/keys{number}) | {login} -tt",
            f"scp {options} {exchange} -P 2222 /tmp/{number} {server.ip}:/tmp/",
            f"rsync -e '{ssh} {exchange}' /tmp/{number} {server.ip}:/tmp/",
        ]
        commands += draw.choices(uses, [3, 3, 2, 1])
    run_all(lab, lab.laptop, commands)


@ordinary
def consoles(lab: Lab) -> None:
    """People and scripts use switches' telnet consoles, and desktops by VNC."""
    converse(lab, _switch_console, _switch_console, _vnc, flows=45)


@ordinary
def snmp_polling(lab: Lab) -> None:
    """A monitor gets and walks a device's objects by SNMP 1, 2c and 3, and the device sends traps."""
    draw = drawn(lab)
    secrets = "createUser monitor SHA first-secret AES second-secret\nrouser monitor\n"
    lab.device.write("/etc/snmpd.conf", f"rocommunity public\nsysContact owner\n{secrets}")
    lab.device.serve(
        "MIBS= snmpd -f -C -c /etc/snmpd.conf -I system_mib,vacm_conf,usmConf,ifTable,interface", 161
    )
    private = "-v3 -l authPriv -u monitor -a SHA -A first-secret -x AES -X second-secret"
    commands = []
    for _ in range(40):
        agent = f"-m '' {draw.choice(['-v1 -c public', '-v2c -c public', private])} {lab.device.ip}"
        uses = [
            f"snmpget {agent} {' '.join(draw.sample(_OBJECTS, draw.randint(1, 4)))}",
            f"snmpwalk {agent} 1.3.6.1.2.1.{draw.pick('1.3 1.5 2 2.2.1.2')}",
            f"snmptrap -m '' -v2c -c public {lab.router.ip} '' {_LINK_DOWN} {_OBJECTS[1]} s {draw.key()}",
        ]
        commands += draw.choices(uses, [4, 2, 1])
    run_all(lab, lab.laptop, commands)


@ordinary
def logs_and_settings(lab: Lab) -> None:
    """Devices send logs by UDP and TCP, and save their settings by TFTP."""
    converse(lab, _syslog, _syslog, service(514, 601, outside=0.2)(_syslog.script), _tftp_upload, flows=70)


@ordinary
def provisioning(lab: Lab) -> None:
    """A phone fetches its settings from dnsmasq by TFTP, where some files are missing."""
    draw = drawn(lab)
    files = [f"{draw.choice([draw.key(), 'SEP' + draw.hex(12)])}.{draw.pick('cfg xml')}" for _ in range(25)]
    for file in files[3:]:
        lab.laptop.write(f"/srv/{file}", documents.document(draw, "txt xml")[1])
    lab.laptop.serve("dnsmasq --no-daemon --conf-file=/dev/null --port=0 --enable-tftp --tftp-root=/srv", 69)
    fetches = [f"busybox tftp -g -l - -r {file} {lab.laptop.ip}" for file in files]
    run_all(lab, lab.device, [*(f"! {fetch}" for fetch in fetches[:3]), *fetches[3:]])
