"""A made-up root folder, so that a shell in the lab can tell nothing about the real machine."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

PATH = "/opt/bin:/usr/bin:/usr/sbin"
_FOLDERS = "dev/net dev/pts etc opt/bin proc root run srv tmp usr var/lib/misc var/log www/cgi-bin"
_DEVICES = {"null": (1, 3), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0), "net/tun": (10, 200)}
_APPLETS = ("ash", "ifconfig", "login", "netstat")
_FILES = {
    "etc/passwd": (
        "root:x:0:0:root:/root:/opt/bin/ash\n"
        "daemon:x:1:1:daemon:/usr/sbin:/bin/false\n"
        "admin:x:1000:1000:admin:/tmp:/opt/bin/ash\n"
        "nobody:x:65534:65534:nobody:/tmp:/bin/false\n"
    ),
    "etc/group": "root:x:0:\nadmin:x:1000:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/nsswitch.conf": "hosts: files dns\n",
    "etc/protocols": "ip 0 IP\nicmp 1 ICMP\ntcp 6 TCP\nudp 17 UDP\n",
    "etc/shells": "/opt/bin/ash\n",
    # BusyBox prefers its own uname to the one on the path.
    "etc/profile": f"export PATH={PATH}\nalias uname=/opt/bin/uname\n",
}


def make_root(root: Path, uname: str) -> None:
    """Only /usr is the machine's, and it is read-only."""
    for folder in _FOLDERS.split():
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    for name, numbers in _DEVICES.items():
        os.mknod(root / "dev" / name, stat.S_IFCHR, os.makedev(*numbers))
        (root / "dev" / name).chmod(0o666)
    (root / "dev/ptmx").symlink_to("pts/ptmx")
    for name, text in _FILES.items():
        (root / name).write_text(text)
    for applet in _APPLETS:
        (root / "opt/bin" / applet).symlink_to(str(shutil.which("busybox")))
    (root / "opt/bin/nc").symlink_to("/bin/nc.traditional")
    (root / "opt/bin/uname").write_text(f"#!/bin/sh\necho '{uname}'\n")
    (root / "opt/bin/uname").chmod(0o755)
    subprocess.run(["mount", "--bind", "-o", "ro", "/usr", root / "usr"], check=True)
    subprocess.run(["mount", "-t", "proc", "proc", root / "proc"], check=True)
    subprocess.run(["mount", "-t", "devpts", "-o", "ptmxmode=666", "devpts", root / "dev/pts"], check=True)
