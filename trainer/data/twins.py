"""Rows with equal features: shared between training and test data, or under different labels."""

import numpy as np

from redshank_core.features import FEATURE_NAMES
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import Rows

_FINGERPRINT_BYTES = 5
_MAX_FINGERPRINTS = 2**20


def fingerprints(rows: Rows) -> np.ndarray:
    """A 40-bit hash of each row's features. Bundles store these, so the function must not change."""
    parts = []
    for values in rows.chunks():
        mixed = np.zeros(len(values), np.uint64)
        features = values[:, : len(FEATURE_NAMES)].astype(np.float32)
        for column in (np.nan_to_num(features, nan=-1) + np.float32(0)).view(np.uint32).T:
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
