import subprocess
import sys

import pytest

_USES_ARROW = """
import sys
from redshank.without_pandas import keep_pandas_from_arrow
keep_pandas_from_arrow()
assert "pyarrow" not in sys.modules
import numpy, pyarrow
table = pyarrow.table({"number": pyarrow.array(numpy.arange(3.0), from_pandas=True), "word": list("abc")})
assert "pandas" not in sys.modules
print(table.to_pandas()["word"].tolist())
"""


def test_arrow_imports_pandas_only_for_a_data_frame():
    pytest.importorskip("pandas")
    run = subprocess.run([sys.executable, "-c", _USES_ARROW], capture_output=True, text=True, check=False)
    assert run.stdout == "['a', 'b', 'c']\n", run.stderr
