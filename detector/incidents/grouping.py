"""Which open case a key leads to."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from detector.incidents.version_1 import FORMER
from redshank_core.state import State

MAX_LINKS = 65_536


@dataclass
class Link:
    case: int
    # It lasts this long after each use, and so until that second.
    lasts: int
    expires: int
    # In a series, how many cases it has had.
    count: int = 0


def link_name(detection: str, role: str, key: Hashable) -> str:
    return f"{detection}/{role}/{key}"


class Links:
    """Past their limit the oldest go, and such a key's next flow looks for its case anew."""

    def __init__(self) -> None:
        self._links: OrderedDict[str, Link] = OrderedDict()
        self.has_former = False

    def get(self, name: str, second: int) -> Link | None:
        link = self._links.get(name)
        return link if link and link.expires >= second else None

    def set(self, name: str, case: int, lasts: int, second: int, count: int = 0) -> Link:
        link = self._links[name] = Link(case, lasts, second + lasts, count)
        self._links.move_to_end(name)
        self.has_former |= name.startswith(FORMER)
        if len(self._links) > MAX_LINKS:
            self._links.popitem(last=False)
        return link

    def leading_to(self, case: int, second: int) -> list[str]:
        return [name for name, link in self._links.items() if link.case == case and link.expires >= second]

    def drop(self, case: int) -> None:
        self._keep((name, link) for name, link in self._links.items() if link.case != case)

    def tidy(self, second: int) -> None:
        self._keep((name, link) for name, link in self._links.items() if link.expires >= second)

    def snapshot(self, second: int) -> State:
        self.tidy(second)
        return {name: [*vars(link).values()] for name, link in self._links.items()}

    def restore(self, state: State) -> None:
        self._keep((name, Link(*fields)) for name, fields in state.items())

    def _keep(self, links: Iterable[tuple[str, Link]]) -> None:
        self._links = OrderedDict(links)
        self.has_former = any(name.startswith(FORMER) for name in self._links)
