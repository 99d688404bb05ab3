"""A full disk, a closed pipe and Ctrl-C leave no file that looks whole and is not."""

import os
import signal
import subprocess
import sys

import pytest

from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from tests.command import redshank
from tests.tools import tool

REDSHANK = [sys.executable, "-m", "redshank"]
# A real disk of two pages, of which the file from an earlier run has one. Prints all that is left on it.
ON_A_SMALL_DISK = """
mount -t tmpfs -o nr_blocks=2 small "$PWD" && cd "$PWD" && echo earlier > "$0" || exit 99
"$@" "$0" > /dev/null
status=$?
find . -type f -print -exec cat {} +
exit $status
"""


@pytest.fixture(scope="module")
def capture():
    return pcap(example_packets())


@pytest.mark.parametrize(
    "command",
    [
        "features - -o flows.csv",
        "features - -o flows.parquet",
        "scan - --report report.html",
        "scan - --save-baselines baselines",
    ],
)
def test_a_full_disk_is_named_and_the_earlier_file_stays(tmp_path, capture, command):
    *arguments, name = command.split()
    shell = [tool("unshare"), "-rm", "sh", "-c", ON_A_SMALL_DISK, name, *REDSHANK, *arguments]
    result = subprocess.run(shell, input=capture, cwd=tmp_path, capture_output=True, check=False)
    assert result.stderr.decode().endswith(f"redshank: {name}: cannot be written: No space left on device\n")
    assert (result.returncode, result.stdout.decode()) == (2, f"./{name}\nearlier\n")
    assert b"Traceback" not in result.stderr


def test_a_closed_pipe_ends_scan_quietly_and_its_report_is_whole(tmp_path, capture):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*REDSHANK, "scan", "-", "--format", "json", "--report", tmp_path / "report.html"]
    result = subprocess.run(command, input=capture, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert result.returncode == 128 + signal.SIGPIPE
    assert b"Error" not in result.stderr
    assert [file.read_text().rstrip()[-7:] for file in tmp_path.iterdir()] == ["</html>"]


def test_the_incidents_are_printed_although_the_report_cannot_be_written(capture):
    result = redshank("scan", "-", "--format", "json", "--report", "/dev/full", stdin=capture)
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 2)
    assert "No space left" in result.stderr


def test_a_private_file_stays_private(tmp_path, capture):
    (tmp_path / "flows.csv").touch(0o600)
    assert redshank("features", "-", "-o", tmp_path / "flows.csv", stdin=capture).returncode == 0
    assert (tmp_path / "flows.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_none_of_scans_files(tmp_path, capture, number):
    command = [*REDSHANK, "scan", "-", "--report", "a.html", "--verdicts", "b.csv", "--save-baselines", "c"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # Far more than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(capture * 8)
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert list(tmp_path.iterdir()) == []
