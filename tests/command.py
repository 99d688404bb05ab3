import subprocess
import sys


def redshank(*arguments, stdin=b"", **options):
    """Run the command as a user would. Its output comes back as text."""
    command = [sys.executable, "-m", "redshank", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, check=False, **options)
    return subprocess.CompletedProcess(
        command, result.returncode, result.stdout.decode(), result.stderr.decode()
    )
