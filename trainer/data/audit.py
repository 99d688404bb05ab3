"""The ways in which a result on this data comes out better than it is: swapped files, leaks, shared rows."""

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
_FINGERPRINT_BYTES = 5
_MAX_FINGERPRINTS = 2**20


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


def fingerprints(rows: Rows) -> np.ndarray:
    """A 40-bit hash of each row's features. Bundles store these, so the function must not change."""
    parts = []
    for values in rows.chunks():
        mixed = np.zeros(len(values), np.uint64)
        for column in (np.nan_to_num(values.astype(np.float32), nan=-1) + np.float32(0)).view(np.uint32).T:
            mixed = (mixed + column + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> 29
        parts.append(mixed >> (64 - 8 * _FINGERPRINT_BYTES))
    return np.concatenate(parts)


def pack_fingerprints(hashes: np.ndarray) -> bytes:
    kept = np.unique(hashes)[:_MAX_FINGERPRINTS].astype("<u8")
    return kept.view(np.uint8).reshape(-1, 8)[:, :_FINGERPRINT_BYTES].tobytes()


def unpack_fingerprints(packed: bytes) -> np.ndarray:
    padded = np.zeros((len(packed) // _FINGERPRINT_BYTES, 8), np.uint8)
    padded[:, :_FINGERPRINT_BYTES] = np.frombuffer(packed, np.uint8).reshape(-1, _FINGERPRINT_BYTES)
    return padded.view("<u8").ravel()


def count_shared(hashes: np.ndarray, packed: bytes) -> int:
    """How many of `hashes` are among the packed ones; an estimate where only the lowest were kept."""
    known = unpack_fingerprints(packed)
    covered = 1.0 if len(known) < _MAX_FINGERPRINTS else known[-1] / 2 ** (8 * _FINGERPRINT_BYTES)
    return min(round(np.isin(hashes, known).sum() / covered), len(hashes))


def ceiling(rows: Rows) -> dict[str, float]:
    """The best accuracy that any model can reach, given rows with equal features and different labels."""
    _, twin = np.unique(fingerprints(rows), return_inverse=True)
    counts = np.zeros((twin.max() + 1, len(CATEGORIES)), np.int32)
    np.add.at(counts, (twin, rows.category), 1)
    total = counts.sum(axis=1)
    return {
        "conflicting_rows": int(total[counts.max(axis=1) < total].sum()),
        "multiclass_accuracy": float(counts.max(axis=1).sum() / len(rows)),
        "binary_accuracy": float(np.maximum(counts[:, NORMAL], total - counts[:, NORMAL]).sum() / len(rows)),
    }
