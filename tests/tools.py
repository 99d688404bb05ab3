import os
import shutil
import subprocess

import pytest

from tests.conftest import ROOT


def tool(name):
    """A program that scripts/system-packages installs."""
    folders = [str(ROOT / "build" / "tools" / "bin"), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"this needs {name}")


def output_of(name, *arguments):
    result = subprocess.run([tool(name), *map(str, arguments)], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr
