"""`redshank watch` as a child process, for its benchmark and its tests."""

import json
import os
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.deployment import REDSHANK, Found, Process, wait_until


class Box:
    """A state folder, and the processes that use it. Every `watch` prints to one file, as to a log."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.state, self.output = folder, folder / "state", folder / "revisions.jsonl"
        folder.mkdir(exist_ok=True)
        self.processes: list[Process] = []
        self.environment = {
            name: text for name, text in os.environ.items() if not name.startswith("REDSHANK_")
        }

    def start(self, *arguments: object, program: Sequence[object] = REDSHANK, **options: Any) -> Process:
        log = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process([*program, *arguments], log, **{"env": self.environment} | options))
        return self.processes[-1]

    def watch(self, *arguments: object, **options: Any) -> Process:
        """Returns once it has started."""
        with self.output.open("ab") as output:
            flags = ("--state-dir", self.state, "--format", "json")
            process = self.start("watch", *flags, *arguments, stdout=output, **options)
        self.until(lambda: process.events("started"))
        return process

    def revisions(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.read_text().split("\n")[:-1]]

    def incidents(self) -> dict[str, dict[str, Any]]:
        """The last revision of each, by its id."""
        return {each["id"]: each for each in self.revisions()}

    def ask_console(self, path: str, body: object = None) -> Any:
        url = [event["url"] for each in self.processes for event in each.events("started")][-1]
        token = (self.state / "console" / "first-token").read_text().strip()
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{url}api/{path}", data, {"Authorization": f"Bearer {token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def until(self, condition: Callable[[], Found | None], pause: float = 0.02) -> Found:
        """Its first true value. A process that fails ends the wait at once."""

        def last_log() -> str:
            return f":\n{self.processes[-1].log.read_text()[-4000:]}"

        return wait_until(condition, self.processes, pause, last_log)

    def close(self) -> None:
        with ExitStack() as undo:
            for process in self.processes:
                undo.callback(process.kill)
