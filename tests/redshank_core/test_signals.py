import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, sys, time
from redshank_core.signals import clean_up_on_signals

class Finalised:
    def __del__(self):
        signal.raise_signal(int(sys.argv[1]))

clean_up_on_signals()
try:
    try:
        Finalised()
        time.sleep(60)
    finally:
        time.sleep(1.2)
        print("cleaned up")
except KeyboardInterrupt:
    sys.exit(128 + signal.SIGINT)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_finaliser_still_ends_the_command_and_lets_it_clean_up(number):
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, str(number.value)],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert (result.returncode, result.stdout) == (128 + number, "cleaned up\n")
