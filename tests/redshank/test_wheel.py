"""The wheel holds what the product runs, and nothing that only the tests and benchmarks use."""

import subprocess
import sys
import zipfile

from tests.conftest import ROOT

LOADED_GENERATORS = """
import sys
import redshank.commands.example, redshank.training.generated
print(*(module.__file__ for name, module in sys.modules.items() if name.startswith("redshank.synthetic")))
"""


def test_its_only_generators_are_those_of_the_example_and_of_training(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    used = subprocess.check_output([sys.executable, "-c", LOADED_GENERATORS], cwd=ROOT, text=True)
    assert [name for name in names if name.startswith("redshank/synthetic/") and name not in used] == []
    assert not [name for name in names if name.startswith(("simulation/", "benchmarks/", "tests/"))]
