"""Labelled feature rows, in memory or spooled to disk."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from redshank_core.errors import InputError
from redshank_core.model.inputs import INPUT_WIDTH, widened
from redshank_core.model.manifest import Document
from redshank_core.vocabulary import CATEGORIES

NO_GROUP = -1
CHUNK_ROWS = 4096
_LOUD = [CATEGORIES.index(name) for name in ("DoS", "Reconnaissance")]
_MAPPED_BYTES = 256 * 2**20


class Source(Document):
    """Where rows came from, for the model card."""

    name: str
    credit: str = ""
    terms: str = ""
    labels: str = ""
    counts: dict[str, int] = {}  # noqa: RUF012 (pydantic copies defaults)


@dataclass(frozen=True)
class Part:
    """Consecutive rows of one source. Those of one `group`, a device or capture, are held out together."""

    values: np.ndarray
    category: np.ndarray
    source: Source
    group: str | None = None
    generated: bool = False


@dataclass(frozen=True)
class Rows:
    """`values` has rows of the model's `inputs`; `category` holds codes into CATEGORIES."""

    values: np.ndarray
    category: np.ndarray
    group: np.ndarray
    sources: list[Source] = field(default_factory=list)
    # The open file that `values` maps, where it is too large to let stay in memory.
    spool: int | None = None
    # The groups that are made-up traffic.
    generated: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.category)

    def captured(self, index: np.ndarray) -> np.ndarray:
        """Which of these rows come from captures, as against a data set such as UNSW-NB15."""
        return self.group[index] != NO_GROUP

    def quiet(self, index: np.ndarray) -> np.ndarray:
        """Which of these rows were recorded, and are no scan or flood."""
        loud = np.isin(self.category[index], _LOUD) | np.isin(self.group[index], self.generated)
        return self.captured(index) & ~loud

    def take(self, index: np.ndarray) -> np.ndarray:
        """`values[index]`. Reading a large spool through its mapping would make all of it resident."""
        if self.spool is None:
            return self.values[index]
        size = self.values.strides[0]
        content = b"".join([os.pread(self.spool, size, row * size) for row in index.tolist()])
        return np.frombuffer(content, np.float32).reshape(-1, INPUT_WIDTH)

    def chunks(self, index: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """The values of all rows, or of those in `index`, a few at a time."""
        for at in range(0, len(self if index is None else index), CHUNK_ROWS):
            end = min(at + CHUNK_ROWS, len(self))
            yield self.take(np.arange(at, end) if index is None else index[at : at + CHUNK_ROWS])

    def digest(self) -> str:
        digest = hashlib.sha256(self.category.tobytes() + self.group.tobytes())
        for values in self.chunks():
            digest.update(values.tobytes())
        return digest.hexdigest()


def class_counts(category: np.ndarray) -> np.ndarray:
    return np.bincount(category, minlength=len(CATEGORIES))


def natural_counts(rows: Rows, index: np.ndarray) -> np.ndarray:
    """How common each class is: by the data set's rows where they have it, and else by the captures'.

    A capture's count tells only how long a flood lasted. Added in, it would pass DoS off as common.
    """
    category = rows.category[index]
    in_data_set = class_counts(category[~rows.captured(index)])
    return np.where(in_data_set > 0, in_data_set, class_counts(category))


def named_counts(counts: np.ndarray) -> dict[str, int]:
    return {name: int(count) for name, count in zip(CATEGORIES, counts, strict=True) if count}


def collect(parts: Iterable[Part]) -> Rows:
    """The values go to a temporary file and are mapped back, so their size is not limited by memory."""
    categories, groups = [], []
    codes: dict[str, int] = {}
    generated: set[int] = set()
    # By all that is said of a source: two files of one name may come under different terms.
    sources: dict[str, Source] = {}
    counts: dict[str, np.ndarray] = {}
    with tempfile.TemporaryFile(prefix="redshank-rows-") as spool:
        for part in parts:
            spool.write(widened(part.values).astype(np.float32).tobytes())
            categories.append(part.category.astype(np.uint8))
            code = NO_GROUP if part.group is None else codes.setdefault(part.group, len(codes))
            groups.append(np.full(len(part.category), code, np.int32))
            if part.generated:
                generated.add(code)
            key = part.source.model_dump_json()
            sources[key] = part.source
            counts[key] = counts.get(key, 0) + class_counts(part.category)
        if not spool.tell():
            raise InputError("the data holds no labelled rows")
        spool.flush()
        values = np.asarray(np.memmap(spool, np.float32, mode="r")).reshape(-1, INPUT_WIDTH)
        descriptor = os.dup(spool.fileno()) if values.nbytes > _MAPPED_BYTES else None
    if descriptor is not None:
        weakref.finalize(values, os.close, descriptor)
    counted = [each.model_copy(update={"counts": named_counts(counts[key])}) for key, each in sources.items()]
    return Rows(
        values, np.concatenate(categories), np.concatenate(groups), counted, descriptor, tuple(generated)
    )


def sample(rows: Rows, limit: int | None, seed: int = 0) -> Rows:
    """At most `limit` rows, in their order."""
    if limit is None or len(rows) <= limit:
        return rows
    kept = np.sort(np.random.default_rng(seed).choice(len(rows), limit, replace=False))
    return Rows(
        rows.take(kept), rows.category[kept], rows.group[kept], rows.sources, generated=rows.generated
    )
