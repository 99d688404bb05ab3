"""The kernel cache, on an install of one small kernel."""

import os
import subprocess
import sys

import pytest

from redshank_core.first_run import NOT_KEPT, NOTICE
from tests.tools import tool

PROGRAM = "import outer, redshank_core.first_run as f; f.announce_compilation(print); print(outer.run())"
# Permissions would not bind root.
READ_ONLY = 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && exec "$@"'


@pytest.fixture
def install(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "outer.py").write_text(
        "from inner import value\nfrom redshank_core.jit import kernel\n"
        "@kernel\ndef run():\n    return value()\n"
    )
    set_callee(tmp_path / "site", 1)
    return tmp_path / "site"


def set_callee(install, number):
    source = f"from redshank_core.jit import compiled\n@compiled\ndef value():\n    return {number}\n"
    (install / "inner.py").write_text(source)


def run(install, *, home=None, prelude=""):
    """What it printed. With a `home`, the install is read-only."""
    command = [sys.executable, "-B", "-c", prelude + PROGRAM]
    environment = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    if home:
        command = [tool("unshare"), "-rm", "sh", "-c", READ_ONLY, "sh", *command]
        environment["HOME"] = str(home)
    return subprocess.check_output(command, cwd=install, env=environment, text=True).splitlines()


def test_a_read_only_install_compiles_once_and_says_so(install, tmp_path):
    assert [run(install, home=tmp_path) for _ in range(2)] == [[NOTICE, "1"], ["1"]]
    assert list((tmp_path / ".cache").rglob("*.nbc"))
    assert not (install / "__pycache__").exists()


def test_with_nowhere_to_write_it_uses_what_was_compiled_before_unless_a_callee_has_changed(install):
    assert run(install) == [NOTICE, "1"]
    assert run(install, home=install) == ["1"]
    set_callee(install, 2)
    assert run(install, home=install) == [NOT_KEPT, "2"]


def test_a_disk_that_fills_up_leaves_no_stale_code(install):
    run(install)
    (code,) = install.rglob("*.nbc")
    room = code.stat().st_size // 2
    assert next(install.rglob("*.nbi")).stat().st_size < room
    room_for_the_index_only = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); "
    )
    set_callee(install, 2)
    assert run(install, prelude=room_for_the_index_only) == run(install) == [NOTICE, "2"]
