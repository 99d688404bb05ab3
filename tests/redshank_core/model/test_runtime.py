import os
import subprocess
import sys


def test_loading_a_bundle_leaves_no_telemetry_store(tmp_path):
    code = "from redshank_core.model.bundle import load_bundle; load_bundle('field')"
    # Nothing else is passed on: this process has already switched telemetry off in its own environment.
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-B", "-c", code], env=environment, cwd=tmp_path, check=True)
    assert list(tmp_path.rglob("*")) == []
