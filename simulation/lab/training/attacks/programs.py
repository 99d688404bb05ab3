"""Files that look like programs and droppers. They are sent, and never run."""

import struct
from functools import cache
from pathlib import Path

from simulation.lab.training.attacks import injections
from simulation.lab.training.attacks.cast import Scene, b64


@cache
def _machine_code() -> bytes:
    return Path("/usr/bin/busybox").read_bytes()


def code(scene: Scene, low: int = 2000, high: int = 120_000) -> bytes:
    """A slice from the middle of BusyBox, or random bytes, as a packed program has."""
    start, size = scene.number(20_000, 900_000), scene.size(low, high)
    return _machine_code()[start : start + size] if scene.often(0.7) else scene.noise(size)


def elf(scene: Scene) -> bytes:
    order, machine = scene.pick(("<", 40), (">", 8), ("<", 8), ("<", 3), (">", 20))
    header = b"\x7fELF\x01" + (b"\x01" if order == "<" else b"\x02") + b"\x01" + bytes(9)
    header += struct.pack(
        f"{order}HHIIIIIHHHHHH", 2, machine, 1, 0x8194, 52, scene.size(9000, 99999), 0, 52, 32, 3, 40, 9, 8
    )
    segments = b"".join(
        struct.pack(f"{order}I", scene.pick(0, 1, 4, scene.size(1, 1 << 20))) for _ in range(24)
    )
    real = Path("/usr/bin", scene.one_of("true id ls env")).read_bytes()[: scene.size(2000, 30_000)]
    return scene.pick(header + segments, header + segments, real) + code(scene)


def pe(scene: Scene) -> bytes:
    stub = (
        b"MZ\x90\0\3\0\0\0\4\0\0\0\xff\xff\0\0\xb8".ljust(60, b"\0")
        + struct.pack("<I", 128)
        + scene.noise(14)
    )
    stub += b"This program cannot be run in DOS mode.\r\r\n$"
    fields = b"".join(struct.pack("<I", scene.pick(0, 0, scene.size(1, 1 << 22))) for _ in range(60))
    sections = b"".join(
        name.ljust(8, b"\0") + fields[:32] for name in (b".text", b".rdata", b".data", b".rsrc")
    )
    return (stub.ljust(128, b"\0") + b"PE\0\0L\1\4\0" + fields + sections).ljust(
        scene.pick(512, 1024, 4096), b"\0"
    ) + code(scene)


def dropper(scene: Scene) -> bytes:
    shell = scene.pick("#!/bin/sh\n", "#!/bin/bash\n", "") + scene.lines(
        lambda: injections.fetch(scene), 1, 14
    )
    name = scene.token(1, 8)
    powershell = f"${name} = [System.Convert]::FromBase64String('{b64(code(scene, 200, 9000))}');\r\n"
    return scene.pick(shell, shell, shell, f"{powershell}Write-Output ${name}.Length\r\n").encode()


def any_program(scene: Scene) -> tuple[str, bytes]:
    """Its name and content."""
    name = scene.pick(scene.word(), scene.token(1, 8))
    unix = (elf, f".{scene.one_of(injections.PROCESSORS)}"), (elf, ""), (dropper, ".sh")
    make, ending = scene.pick(*unix, (pe, ".exe"), (pe, scene.one_of(".dll .png .bin .php")))
    return name + ending, make(scene)
