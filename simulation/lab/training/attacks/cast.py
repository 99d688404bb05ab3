"""The hosts of a round, and what a recipe may draw at random for one flow between two of them."""

import base64
import itertools
import random
import shlex
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.training import names

Item = TypeVar("Item")


@dataclass(frozen=True)
class Scene:
    chance: random.Random
    client: Host
    server: Host

    def pick(self, *choices: Item) -> Item:
        return self.chance.choice(choices)

    def one_of(self, words: str) -> str:
        return self.chance.choice(words.split())

    def often(self, share: float = 0.5) -> bool:
        return self.chance.random() < share

    def number(self, low: int, high: int) -> int:
        return self.chance.randint(low, high)

    def scale(self, low: float, high: float) -> float:
        """Each order of magnitude is as likely as the next."""
        return low * (high / low) ** self.chance.random()

    def size(self, low: int, high: int) -> int:
        return round(self.scale(low, high))

    def noise(self, low: int, high: int = 0) -> bytes:
        return self.chance.randbytes(self.size(low, high or low))

    def token(self, low: int, high: int = 0, letters: str = string.ascii_letters + string.digits) -> str:
        return "".join(self.chance.choices(letters, k=self.size(low, high or low)))

    def word(self) -> str:
        return names.word(self.chance)

    def name(self) -> str:
        return names.host_name(self.chance)

    def address(self) -> str:
        """For text only: nothing connects to it."""
        return f"{self.one_of('192.0.2 198.51.100 203.0.113')}.{self.number(2, 254)}"

    def port(self, *usual: int, share: float = 0.6) -> int:
        return self.pick(*usual) if usual and self.often(share) else self.number(1025, 32000)

    def typing(self, lines: list[str]) -> str:
        """Shell commands that print the lines at a person's pace."""
        return "; ".join(f"sleep {self.scale(0.2, 3):.2f}; echo {shlex.quote(line)}" for line in lines)

    def lines(self, line: Callable[[], str], low: int, high: int, end: str = "\n") -> str:
        return "".join(line() + end for _ in range(self.size(low, high)))


def b64(data: str | bytes) -> str:
    return base64.b64encode(as_bytes(data)).decode()


def as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


class Cast:
    """Several hosts on each side, so that one round has several TCP stacks and links."""

    def __init__(self, lab: Lab, proto: str, each_side: int = 3) -> None:
        """The attackers' flows of this protocol are labelled as the attack."""
        self.chance = lab.chance
        self.victims = [lab.inside(lab.word()) for _ in range(each_side)]
        self.attackers = [lab.intruder, *(lab.outside("vps") for _ in range(each_side - 1))]
        lab.label_attack(host=[host.ip for host in self.attackers], proto=proto)

    def scenes(self, count: int, *, inbound: bool) -> list[Scene]:
        """`inbound` flows are opened by an attacker, and the others by a victim."""
        clients, servers = (self.attackers, self.victims) if inbound else (self.victims, self.attackers)
        pairs = list(itertools.product(clients, servers))
        self.chance.shuffle(pairs)
        return [Scene(self.chance, *pair) for pair in itertools.islice(itertools.cycle(pairs), count)]


def run_together(commands: Sequence[tuple[Scene, str]], seconds: float = 8) -> str:
    """Each client runs its commands side by side, begun within `seconds`. Returns all that they print."""
    scripts: dict[Host, str] = {}
    for scene, command in commands:
        job = f"(sleep {scene.chance.uniform(0, seconds):.2f}; {command}) </dev/null &\n"
        scripts[scene.client] = scripts.get(scene.client, "cd /tmp\n") + job
    for host, script in scripts.items():
        host.write("/tmp/jobs", f"{script}wait\n")
    processes = [host.start("bash /tmp/jobs") for host in scripts]
    for process in processes:
        process.wait()
    return "".join(process.output for process in processes)
