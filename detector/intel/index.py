"""All lists as one index, in which whole columns of addresses and names are looked up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.intel.name_keys import URL_HOST, suffixes_of
from detector.intel.reading import IndicatorList, Spans
from redshank_core.addresses import is_ipv4
from redshank_core.facts import SEPARATOR

# In place of an entry's number.
UNLISTED = -1
# The highest bits of a key or an address say at one look that it is in no list, where a search takes twenty.
_FILTER_BITS = 23


class ListedNames(NamedTuple):
    """For each name that is listed: its place in the column, the entry, and the name."""

    row: np.ndarray
    entry: np.ndarray
    name: np.ndarray
    # Only some URL on that host is listed.
    by_url: np.ndarray


class _Sorted:
    """Spans, which may overlap."""

    def __init__(self, parts: Sequence[Spans], starts: np.ndarray, expires: np.ndarray) -> None:
        entries = np.concatenate([part.numbers + start for part, start in zip(parts, starts, strict=False)])
        first, last = (np.concatenate([getattr(part, end) for part in parts]) for end in ("first", "last"))
        # Of equal ones, the last counts: that which expires last, or else the first that was listed.
        by_end = np.lexsort((-entries, expires[entries], last))
        rank = np.empty(len(last), np.int64)
        rank[by_end] = np.arange(len(last))
        order = by_end[np.argsort(first[by_end], kind="stable")]
        self.first, self.last, self._entries = first[order], last[order], entries[order].astype(np.int32)
        # Of the spans up to each, the one that reaches furthest.
        self._furthest = np.argsort(order)[by_end[np.maximum.accumulate(rank[order])]].astype(np.int32)
        self._expires = expires

    def find(
        self, values: np.ndarray, seconds: np.ndarray, only_single: np.ndarray | None = None
    ) -> np.ndarray:
        found = np.full(len(values), UNLISTED)
        if not len(self.first):
            return found
        nearest = self.first.searchsorted(values, "right") - 1
        (rows,) = np.nonzero((nearest >= 0) & (values <= self.last[self._furthest[nearest]]))
        # The nearer is the more exact, and so has the last word.
        for spans in (self._furthest[nearest[rows]], nearest[rows]) if len(rows) else ():
            fits = (values[rows] <= self.last[spans]) & (seconds[rows] < self._expires[self._entries[spans]])
            if only_single is not None:
                fits &= ~only_single[rows] | (self.first[spans] == self.last[spans])
            found[rows[fits]] = self._entries[spans[fits]]
        return found


class Index:
    """Entries are numbered through all lists. `seconds` are packet times, by which an entry may expire."""

    def __init__(self, lists: Sequence[IndicatorList]) -> None:
        self._lists = lists
        self._starts = np.cumsum([0, *(len(each.places) for each in lists)])
        expires = np.concatenate([each.expires for each in lists])
        self._ipv4, self._ipv6, self._names = (
            _Sorted([getattr(each, part) for each in lists], self._starts, expires)
            for part in ("ipv4", "ipv6", "names")
        )
        self.has_names = len(self._names.first) > 0
        self._name_filter = np.zeros(1 << _FILTER_BITS, bool)
        self._name_filter[_filter_places(self._names.first)] = True
        self._ipv4_filter = np.zeros(1 << _FILTER_BITS, bool)
        first, last = _filter_places(self._ipv4.first), _filter_places(self._ipv4.last)
        self._ipv4_filter[first] = True
        for start, end in zip(first[first < last].tolist(), last[first < last].tolist(), strict=True):
            self._ipv4_filter[start : end + 1] = True

    def addresses(self, hi: np.ndarray, lo: np.ndarray, seconds: np.ndarray, home: np.ndarray) -> np.ndarray:
        """Each one's entry. A range does not count for a `home` address, or it would match all of them."""
        found, short = np.full(len(hi), UNLISTED), is_ipv4(hi, lo)
        numbers = lo.astype(np.uint32)
        (rows,) = np.nonzero(short & self._ipv4_filter[_filter_places(numbers)])
        found[rows] = self._ipv4.find(numbers[rows], seconds[rows], home[rows])
        if len(self._ipv6.first) and (long := ~short).any():
            packed = np.column_stack((hi[long], lo[long])).astype(">u8").view("S16").ravel()
            found[long] = self._ipv6.find(packed, seconds[long], home[long])
        return found

    def names(self, fields: np.ndarray, seconds: np.ndarray) -> ListedNames:
        """A domain covers all below it, and the longest that fits is given."""
        suffixes = suffixes_of(fields)
        (places,) = np.nonzero(self._name_filter[_filter_places(suffixes.keys)])
        hosts = places[suffixes.is_whole[places]]
        keys = np.append(suffixes.keys[places], suffixes.keys[hosts] + URL_HOST)
        by_url, places = np.arange(len(keys)) >= len(places), np.append(places, hosts)
        entries = self._names.find(keys, seconds[suffixes.row[places]])
        (listed,) = np.nonzero(entries != UNLISTED)
        numbers, best = np.unique(suffixes.name[places[listed]], return_index=True)
        names = suffixes.text.split(SEPARATOR) if len(numbers) else []
        chosen = listed[best]
        texts = np.array([names[number] for number in numbers.tolist()], "S")
        return ListedNames(suffixes.row[places[chosen]], entries[chosen], texts, by_url[chosen])

    def describe(self, entry: int) -> tuple[str, str]:
        """Its text, and where it stands, such as "feodo.txt, line 12"."""
        which = int(self._starts.searchsorted(entry, "right")) - 1
        own, number = self._lists[which], entry - int(self._starts[which])
        is_unique = sum(each.path.name == own.path.name for each in self._lists) == 1
        return own.entry(
            number
        ), f"{own.path.name if is_unique else own.path}, {own.unit} {own.places[number]}"


def _filter_places(keys: np.ndarray) -> np.ndarray:
    return (keys >> (8 * keys.itemsize - _FILTER_BITS)).astype(np.intp)
