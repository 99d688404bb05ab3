"""How often training draws each row, so that sources weigh alike however many rows they have."""

import numpy as np

from redshank_core.vocabulary import NORMAL
from trainer.data.rows import Rows

# Of the draws, where there are captures too.
_DATA_SET_SHARE = 0.35
# Of the benign captured draws, and of the others. Made-up scenes are many and easy.
_GENERATED_SHARE = 0.25
# A source with fewer rows counts for less, or its few rows would be learnt by heart.
_FULL_SOURCE_ROWS = 200
_MOST_CAPTURED_DRAWS = 20_000


def draw_shares(rows: Rows, index: np.ndarray) -> np.ndarray:
    """A share for each of these rows. Among captured rows, benign ones and attacks get half each."""
    captured, attack = rows.captured(index), rows.category[index] != NORMAL
    _, source, sizes = np.unique(2 * rows.group[index] + attack, return_inverse=True, return_counts=True)
    shares = np.where(captured, (np.sqrt(np.minimum(sizes, _FULL_SOURCE_ROWS)) / sizes)[source], 1)
    generated = np.isin(rows.group[index], rows.generated)
    for side in (attack, ~attack):
        _divide(shares, captured & side & generated, captured & side & ~generated, _GENERATED_SHARE)
    _divide(shares, captured & attack, captured & ~attack, 0.5)
    _divide(shares, ~captured, captured, _DATA_SET_SHARE)
    return shares


def epoch_draws(rows: Rows, index: np.ndarray) -> int:
    """Enough to draw as many of a data set's rows as it has."""
    captured = int(rows.captured(index).sum())
    of_data_set = (len(index) - captured) / (_DATA_SET_SHARE if captured else 1)
    return max(round(of_data_set), min(captured, _MOST_CAPTURED_DRAWS))


def _divide(shares: np.ndarray, some: np.ndarray, others: np.ndarray, share: float) -> None:
    """Together they get 1."""
    for chosen, rest, part in ((some, others, share), (others, some, 1 - share)):
        if chosen.any():
            shares[chosen] *= (part if rest.any() else 1) / shares[chosen].sum()
