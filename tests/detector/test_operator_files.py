from dataclasses import dataclass

import pytest

from detector.operator_files import FileSet, OperatorFiles
from redshank_core.errors import InputError


@dataclass
class Words:
    words: list[str]
    notes = ("a note",)


def read_words(path):
    if "bad" in (words := path.read_text().split()):
        raise InputError(f"{path}, line 1: a bad word")
    return Words(words)


def opened(*paths, read=read_words):
    own = FileSet([(path, read) for path in paths], lambda all: [w for each in all for w in each.words])
    return own, OperatorFiles({"words": own})


def settle(files):
    return files.reload(wait=True) + files.reload(wait=True)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "words").write_text("one")
    return tmp_path / "words"


def test_a_changed_file_is_read_once_it_has_settled(path, tmp_path):
    (other := tmp_path / "other").write_text("other")
    own, files = opened(path, other, path)
    assert (own.current, files.notes, settle(files)) == (["one", "other"], ["a note"] * 2, [])
    path.write_text("one tw")
    files.reload(wait=True)
    path.write_text("one two")
    files.reload(wait=True)
    assert own.current == ["one", "other"]
    assert files.reload(wait=True) == [f"{path} was reloaded", "a note"]
    assert own.current == ["one", "two", "other"]


@pytest.mark.parametrize(("text", "reason"), [("bad", "line 1"), ("", "empty"), (None, "No such file")])
def test_a_bad_edit_keeps_the_last_good_one_until_it_is_mended(path, text, reason):
    own, files = opened(path)
    path.unlink() if text is None else path.write_text(text)
    assert settle(files) == files.problems
    assert (own.current, reason in files.problems[0], settle(files)) == (["one"], True, [])
    path.write_text("mended")
    settle(files)
    assert (own.current, files.problems) == (["mended"], [])


def test_a_file_that_grows_while_it_is_read_is_read_again(path):
    def read_while_written(path):
        words = read_words(path)
        if words.words == ["half"]:
            path.write_text("half whole")
        return words

    own, files = opened(path, read=read_while_written)
    path.write_text("half")
    assert (settle(files), own.current) == ([], ["one"])
    settle(files)
    assert own.current == ["half", "whole"]


def test_a_missing_file_stops_the_start(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        opened(tmp_path / "absent")
