"""What stands in for an attacker's commands and programs. None of it does harm."""

from simulation.lab.host import Host
from simulation.lab.network import Lab

GREETING = "hello, world"
_COMMANDS = ("uname -a", "whoami", "pwd", "ls -la /", "cat /etc/passwd", "ifconfig", "ls /etc", "hostname")
# Without start files, the program holds no code but this.
_SOURCE = """
#include <stdio.h>
#include <stdlib.h>
const unsigned char padding[] = {%s};
void _start(void) { puts("%s"); exit(0); }
"""


def commands(lab: Lab) -> list[str]:
    """A look round. `id` is always among them, so that a recipe can tell that its shell worked."""
    chosen = ["id", *lab.chance.sample(_COMMANDS, lab.chance.randint(3, 5))]
    lab.chance.shuffle(chosen)
    return chosen


def build_program(lab: Lab, host: Host, folder: str = "/www") -> str:
    """Compiles a program that greets, and returns its name."""
    name = lab.word()
    padding = ",".join(map(str, lab.chance.randbytes(lab.chance.randrange(1000, 6000))))
    host.write("/tmp/hello.c", _SOURCE % (padding, GREETING))
    host.run(f"gcc -Os -s -nostartfiles -o {folder}/{name} /tmp/hello.c")
    return name
