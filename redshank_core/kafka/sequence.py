"""Which numbered messages of a stream have come, so that repeats are dropped and gaps are seen."""

from dataclasses import dataclass, field

_REMEMBERED_GAPS = 256


@dataclass
class Sequence:
    next: int = 0
    # Each is [first, last]. A message that fills one, such as a replayed reject, is still taken.
    missing: list[list[int]] = field(default_factory=list)

    def skip_to(self, number: int) -> int:
        """Note that every message before `number` has been sent. Returns how many never came."""
        lost = max(number - self.next, 0)
        if lost:
            self.missing = [*self.missing, [self.next, number - 1]][-_REMEMBERED_GAPS:]
            self.next = number
        return lost

    def lacks(self, number: int) -> bool:
        """False for a repeat."""
        return number >= self.next or any(first <= number <= last for first, last in self.missing)

    def take(self, number: int) -> None:
        self.skip_to(number)
        self.next = max(self.next, number + 1)
        for place, (first, last) in enumerate(self.missing):
            if first <= number <= last:
                rest = [[first, number - 1], [number + 1, last]]
                self.missing[place : place + 1] = [gap for gap in rest if gap[0] <= gap[1]]
                del self.missing[:-_REMEMBERED_GAPS]
                return

    @property
    def lost(self) -> int:
        return sum(last - first + 1 for first, last in self.missing)
