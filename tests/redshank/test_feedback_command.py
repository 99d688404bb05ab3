"""Feedback to a file, which needs no broker."""

import pytest

from redshank_core.errors import InputError
from redshank_core.feedback.file import read_feedback_file
from tests.command import redshank


def test_suppress_and_undo_are_recorded_and_survive_another_editor(tmp_path):
    file = tmp_path / "feedback.jsonl"
    rule = redshank(
        "alerts", "suppress", "--src", "10.0.0.5, 10.0.1.0/24", "--for", "2 Weeks", "--file", file
    )
    assert redshank("alerts", "undo", rule.stdout, "--by", "bob\x1b[2J", "--file", file).returncode == 0
    made, undone = log = read_feedback_file(file)
    assert (
        made.src == ("10.0.0.5/32", "10.0.1.0/24")
        and round((made.until - made.time).total_seconds() / 86_400) == 14
    )
    assert undone.target == made.id
    shown = redshank("alerts", "log", "--file", file).stdout
    assert "withdrawn" in shown and "bob?[2J" in shown
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_feedback_file(file) == log
    file.write_text('\n{"type": "suppress", "by": "ada", "kinds": ["scan"], "source": "10.0.0.5"}')
    with pytest.raises(InputError, match=r"line 2: .*source"):
        read_feedback_file(file)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--src", "", "--kind", "scan"), "src"), (("--port", 23, "--until", "03/04/2027"), "cannot read")],
)
def test_a_mistake_records_nothing(tmp_path, arguments, cause):
    result = redshank("alerts", "suppress", *arguments, "--file", tmp_path / "feedback.jsonl")
    assert (result.returncode, cause in result.stderr, list(tmp_path.iterdir())) == (2, True, [])
