"""Runs Argus the way UNSW-NB15's features were made."""

import os
import shutil
from pathlib import Path

_SETTINGS = {
    "FLOW_TYPE": '"Bidirectional"',
    "FLOW_KEY": '"CLASSIC_5_TUPLE"',
    "FLOW_STATUS_INTERVAL": "60",
    "GENERATE_JITTER_DATA": "yes",
    "GENERATE_PACKET_SIZE": "yes",
    "GENERATE_TCP_PERF_METRIC": "yes",
}


def argus_command(capture: Path, output: Path) -> list[str]:
    """Removes `output`, which Argus would append to."""
    program = shutil.which("argus", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if program is None:
        raise SystemExit("Argus is not installed: run scripts/system-packages")
    output.unlink(missing_ok=True)
    settings = output.with_suffix(".conf")
    settings.write_text("".join(f"ARGUS_{name}={value}\n" for name, value in _SETTINGS.items()))
    return [program, "-X", "-F", str(settings), "-r", str(capture), "-w", str(output)]
