"""The audit log as a file of JSON lines, for `scan`."""

from pathlib import Path

from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action, read_action
from redshank_core.files import write_whole


def read_feedback_file(path: Path) -> list[Action]:
    actions = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        try:
            actions += [read_action(line)] if line.strip() else []
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    return actions


def append_to_file(path: Path, action: Action) -> None:
    actions = [*(read_feedback_file(path) if path.exists() else ()), action]
    with write_whole(path) as stream:
        stream.writelines(f"{each.model_dump_json()}\n".encode() for each in actions)
