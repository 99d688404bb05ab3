"""Which rows train, and which are held out for every choice."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redshank_core.errors import InputError
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import NO_GROUP, Rows, class_counts

# More would slow every epoch and change no choice.
MAX_VALIDATION_ROWS = 50_000


@dataclass(frozen=True)
class Split:
    """Row numbers, shuffled."""

    training: np.ndarray
    validation: np.ndarray


def split_rows(rows: Rows, share: float, seed: int, among: np.ndarray | None = None) -> Split:
    """Ungrouped rows are drawn class by class. A device's or capture's rows stay together."""
    random = np.random.default_rng(seed)
    among = np.arange(len(rows)) if among is None else among
    share = min(share, MAX_VALIDATION_ROWS / len(among))
    category, group = rows.category[among], rows.group[among]
    if not (category == NORMAL).any() or (category == NORMAL).all():
        lacking = "benign rows" if category[0] != NORMAL else "attacks (--generated adds some)"
        raise InputError(f"training needs both benign rows and attacks, and the data has no {lacking}")
    held = np.zeros(len(among), bool)
    grouped = group != NO_GROUP
    for code in range(len(CATEGORIES)):
        (members,) = np.nonzero(~grouped & (category == code))
        held[random.permutation(members)[: round(share * len(members))]] = True
    # Each gives its own share, or the many small made-up scenes would fill that of a site's captures.
    generated = np.isin(group, rows.generated)
    for kind in (grouped & ~generated, grouped & generated):
        if kind.any():
            held[kind] = _hold_groups(category[kind], group[kind], share, random)
    if not held.any():
        raise InputError(f"{len(among)} rows are too few to hold some out for validation")
    return Split(random.permutation(among[~held]), random.permutation(among[held]))


def folds(rows: Rows, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stratified cross-validation: the rows outside and inside each fold.

    Groups stay whole, unless that leaves a fold nothing to test on, or only one side to learn from.
    """
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(rows.category[order], kind="stable")]
    fold = np.empty(len(rows), int)
    fold[order] = np.arange(len(rows)) % count
    fold = np.where(rows.group == NO_GROUP, fold, rows.group % count)
    benign = rows.category == NORMAL
    if len(np.unique(fold)) < count or any(len(np.unique(fold[side])) < 2 for side in (benign, ~benign)):
        # Consecutive rows stay together instead, since neighbours in time are alike.
        for code in np.unique(rows.category):
            (members,) = np.nonzero(rows.category == code)
            fold[members] = np.arange(len(members)) * count // len(members)
    for number in range(count):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def _hold_groups(
    category: np.ndarray, group: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    counts = np.zeros((group.max() + 1, len(CATEGORIES)), int)
    np.add.at(counts, (group, category), 1)
    wanted = share * class_counts(category)
    taken = np.zeros(len(CATEGORIES), int)
    chosen = np.zeros(len(counts), bool)
    for number in random.permutation(len(counts)):
        if (taken + counts[number] <= 1.2 * wanted).all():
            chosen[number] = True
            taken += counts[number]
    held = chosen[group]
    # A class with too few captures to spare one gives the latest rows of each instead.
    for code in np.flatnonzero(taken < wanted / 2):
        (members,) = np.nonzero(~held & (category == code))
        members = members[np.argsort(group[members], kind="stable")]
        ends = np.cumsum(np.unique(group[members], return_counts=True)[1])
        # Rounded as a running total, so that many small captures still add up to the share.
        given = np.diff(np.round(ends * (wanted[code] - taken[code]) / len(members)).astype(int), prepend=0)
        for end, count in zip(ends, given, strict=True):
            held[members[end - count : end]] = True
    return held
