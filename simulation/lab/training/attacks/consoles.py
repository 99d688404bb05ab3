"""Made-up output of the commands with which an intruder looks round, on Unix and on Windows."""

from simulation.lab.training.attacks.cast import Scene

_USERS = "root daemon bin sys sync games man lp mail news www-data backup nobody sshd admin mysql"


def accounts(scene: Scene) -> str:
    return "".join(
        f"{user}:x:{number}:{number}:{user}:/{scene.one_of('usr/sbin bin var/www root')}:"
        f"{scene.one_of('/bin/sh /bin/bash /usr/sbin/nologin /bin/false')}\n"
        for number, user in enumerate(_USERS.split()[: scene.number(2, 16)])
    )


def unix(scene: Scene) -> tuple[str, str]:
    """A command and its output."""
    user, uid = scene.pick(("root", 0), ("root", 0), ("www-data", 33), (scene.word(), 1000))

    def file() -> str:
        mode = scene.one_of("drwxr-xr-x -rw-r--r-- -rwxr-xr-x lrwxrwxrwx")
        return (
            f"{mode} {scene.size(1, 20):2} {user} {user} {scene.size(9, 99999):6} Mar  9 08:15 {scene.word()}"
        )

    def process() -> str:
        return f"{scene.size(1, 30000):5} {user:8} {scene.size(200, 9000):5} S    /usr/sbin/{scene.word()}d"

    kernel = f"{scene.number(2, 6)}.{scene.number(0, 19)}.0-{scene.number(1, 99)}"
    link = f"eth0      Link encap:Ethernet  HWaddr {scene.noise(6).hex(':')}\n"
    return scene.pick(
        *[("id", f"uid={uid}({user}) gid={uid}({user}) groups={uid}({user})\n")] * 2,
        ("whoami", f"{user}\n"),
        ("pwd", scene.one_of("/ /tmp /var/www/html /root") + "\n"),
        ("uname -a", f"Linux {scene.word()} {kernel} #1 SMP Tue Mar 9 08:15:02 UTC 2021 x86_64 GNU/Linux\n"),
        ("ls", scene.lines(scene.word, 2, 30)),
        (scene.pick("ls -la", "ls -l /tmp"), f"total {scene.number(8, 200)}\n{scene.lines(file, 2, 30)}"),
        ("cat /etc/passwd", accounts(scene)),
        ("ps", f"  PID USER       VSZ STAT COMMAND\n{scene.lines(process, 5, 60)}"),
        (
            "ifconfig",
            f"{link}          inet addr:{scene.address()}  Mask:255.255.255.0\n          UP  MTU:1500\n",
        ),
        (f"cd /{scene.one_of('tmp etc home')}", ""),
        (f"echo {(marker := scene.token(8, 32))}", f"{marker}\n"),
    )


def windows(scene: Scene) -> tuple[str, str]:
    def file() -> str:
        size = scene.pick("   <DIR>         ", f"{scene.size(9, 10**7):17,}")
        day = f"0{scene.number(1, 9)}/{scene.number(10, 28)}/2021"
        return f"{day}  09:{scene.number(10, 59)} AM {size} {scene.word()}"

    def task() -> str:
        name, memory = f"{scene.word()}.exe", scene.size(99, 99999)
        return f"{name:25} {scene.size(4, 9000):8} Services {0:19} {memory:10,} K"

    def setting() -> str:
        name = scene.pick("IPv4 Address", "Subnet Mask", "Default Gateway", "DNS Servers")
        return f"   {name}{' .' * 11} : {scene.address()}"

    volume = (
        f" Volume in drive C has no label.\n Volume Serial Number is {scene.noise(4).hex('-', 2).upper()}\n\n"
    )
    users = scene.lines(lambda: f"{scene.word().title():25}", 2, 6, "")
    command, output = scene.pick(
        ("whoami", scene.pick("nt authority\\system\n", f"{scene.word()}\\{scene.word()}\n")),
        ("hostname", f"DESKTOP-{scene.token(7).upper()}\n"),
        *[("dir", f"{volume} Directory of C:\\\n\n{scene.lines(file, 3, 30)}")] * 2,
        (
            "ipconfig",
            f"\nWindows IP Configuration\n\n\nEthernet adapter Ethernet0:\n\n{scene.lines(setting, 3, 9)}",
        ),
        (
            "tasklist",
            f"\nImage Name{'PID':>24} Session Name\n{'=' * 25} {'=' * 8}\n{scene.lines(task, 9, 60)}",
        ),
        ("net user", f"\nUser accounts\n\n{'-' * 79}\n{users}\nThe command completed successfully.\n"),
        ("cd ..", ""),
        (
            "ls",
            "'ls' is not recognized as an internal or external command,\noperable program or batch file.\n",
        ),
    )
    return command, output.replace("\n", "\r\n")


def either(scene: Scene) -> tuple[str, str]:
    return scene.pick(unix, windows)(scene)


def inventory(scene: Scene) -> list[str]:
    """What a bot first says about its host."""
    system = scene.pick("Windows 7 Professional SP1", "Windows 10 Pro x64", "Win XP", "Linux 3.10.14 mips")
    facts = [
        scene.noise(4, 16).hex().upper(),
        f"{scene.word().upper()}-PC",
        scene.word(),
        system,
        scene.client.ip,
    ]
    facts += [f"0.{scene.number(1, 9)}", "No", "US", str(scene.size(1, 9999)), "Admin", "N/A", "x86"]
    return facts[: scene.number(4, len(facts))]
