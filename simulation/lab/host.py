"""A host of the lab: network and UTS namespaces and a root folder, in which commands run."""

import contextlib
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from simulation.lab.root import PATH, make_root

_ENVIRONMENT = {"PATH": PATH, "HOME": "/root", "TERM": "vt100"}
_PATIENCE_SECONDS = 60
_TCP_LISTEN, _UDP_UNCONNECTED = "0A", "07"


class LabError(Exception):
    """A recipe did not do what its label says."""


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"gave up waiting for {what}")
        time.sleep(0.1)


class Process:
    def __init__(self, command: list[str], chance: random.Random) -> None:
        self._command, self._chance = command[-1], chance
        self._log = Path(tempfile.mkdtemp()) / "output"
        with self._log.open("wb") as log:
            self._popen = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=_ENVIRONMENT, bufsize=0
            )

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def expect(self, text: str, times: int = 1) -> None:
        try:
            wait_until(lambda: self._has_ended() or self.output.count(text) >= times, repr(text))
        finally:
            if self.output.count(text) < times:
                raise LabError(f"no {text!r} from `{self._command}`: {self.output[-1000:]}")

    def type(self, lines: Iterable[str], *, by_key: bool = False) -> None:
        """At a person's pace. A terminal in raw mode sends each key by itself."""
        assert self._popen.stdin
        for line in lines:
            time.sleep(self._chance.uniform(0.8, 3))
            for keys in f"{line}\n" if by_key else [f"{line}\n"]:
                self._popen.stdin.write(keys.encode())
                time.sleep(self._chance.uniform(0.05, 0.2))

    def wait(self, *, check: bool = True) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.communicate(timeout=3 * _PATIENCE_SECONDS)
        if self._popen.returncode is None or (check and self._popen.returncode):
            raise LabError(f"`{self._command}` failed: {self.output[-1000:]}")

    def _has_ended(self) -> bool:
        return self._popen.poll() is not None


class Host:
    def __init__(self, name: str, ip: str, chance: random.Random) -> None:
        self.name, self.ip, self._chance = name, ip, chance
        self.root = Path(tempfile.mkdtemp())
        self.pid = 0

    def boot(self) -> None:
        kernel = self._chance.choice(["3.10.14", "4.4.60", "4.9.118", "5.4.188"])
        machine = self._chance.choice(["armv7l", "mips", "aarch64"])
        self.root.chmod(0o755)
        make_root(
            self.root, f"Linux {self.name} {kernel} #1 SMP Tue Mar 9 08:15:02 UTC 2021 {machine} GNU/Linux"
        )
        script = f"hostname {self.name}; echo ready; exec sleep infinity"
        holder = subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", script], stdout=subprocess.PIPE)
        if not holder.stdout or not holder.stdout.readline():
            raise LabError(f"no namespaces for {self.name}")
        self.pid = holder.pid
        # No IPv6 chatter, unless a recipe asks for it.
        self.run("echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6; ip link set lo up")

    def write(self, path: str, content: str | bytes) -> None:
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        file.chmod(0o755)

    def start(self, command: str) -> Process:
        enter = ["nsenter", f"--target={self.pid}", "--net", "--uts", "chroot", str(self.root)]
        return Process([*enter, "bash", "-c", command], self._chance)

    def serve(self, command: str, port: int) -> Process:
        """Returns once the command listens on the port, by TCP or UDP."""
        process = self.start(command)
        try:
            wait_until(lambda: port in self._ports(), f"port {port}")
        except LabError as error:
            raise LabError(f"`{command}` does not listen: {process.output}") from error
        return process

    def run(self, command: str, expect: str = "", *, check: bool = True) -> str:
        process = self.start(command)
        process.wait(check=check)
        process.expect(expect)
        return process.output

    def _ports(self) -> set[int]:
        tables = (Path(f"/proc/{self.pid}/net/{name}").read_text() for name in ("tcp", "tcp6", "udp", "udp6"))
        rows = (line.split() for table in tables for line in table.splitlines()[1:])
        return {int(row[1][-4:], 16) for row in rows if row[3] in (_TCP_LISTEN, _UDP_UNCONNECTED)}
