"""What makes a result on a table come out better than it is: swapped files and leaked labels."""

import numpy as np

from redshank_core.errors import InputError
from redshank_core.features import FEATURE_NAMES
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import Rows, class_counts

# Rows of each class. They tell the files apart however they were saved.
OFFICIAL_COUNTS = {
    "training": (56_000, 2_000, 1_746, 12_264, 33_393, 18_184, 40_000, 10_491, 1_133, 130),
    "test": (37_000, 677, 583, 4_089, 11_132, 6_062, 18_871, 3_496, 378, 44),
}
# With fewer rows on either side, a feature can equal the label by chance.
_LEAK_MIN_ROWS = 20


class TableAudit:
    def __init__(self) -> None:
        self._counts = np.zeros(len(CATEGORIES), int)
        self._copies_label = np.ones(len(FEATURE_NAMES), bool)

    def add(self, values: np.ndarray, category: np.ndarray) -> None:
        self._counts += class_counts(category)
        self._copies_label &= (values == (category != NORMAL)[:, np.newaxis]).all(axis=0)

    def refuse_bad_data(self) -> None:
        benign = self._counts[NORMAL]
        if not self._counts.any():
            raise InputError("has no rows")
        if min(benign, self._counts.sum() - benign) >= _LEAK_MIN_ROWS and self._copies_label.any():
            name = FEATURE_NAMES[self._copies_label.argmax()]
            raise InputError(f"column {name} equals the label in every row, so it cannot be an input")

    def official_note(self, file_name: str) -> str | None:
        for role, counts in OFFICIAL_COUNTS.items():
            if tuple(self._counts) == counts:
                note = f"this is the official UNSW-NB15 {role} set ({sum(counts):,} rows)"
                other = "test" if role == "training" else "train"
                if other in file_name.lower():
                    return f"{note}, whatever its name says: the names of the two files are swapped"
                return note
        return None


def holds_official_test_set(rows: Rows) -> bool:
    official = dict(zip(CATEGORIES, OFFICIAL_COUNTS["test"], strict=True))
    return any(source.counts == official for source in rows.sources)
