"""A mixture model of a bundle's training rows, from which retraining draws rows like them.

So a site needs none of the data to keep what was learnt from it. A component is a Gaussian over the inputs'
logarithms and stands for several different rows: the bundle holds no row of anyone's data.
"""

import warnings
from collections.abc import Iterator

import numpy as np

from redshank_core.errors import InputError
from redshank_core.features import CATEGORICAL, FEATURE_NAMES, FRACTIONAL
from redshank_core.model.bundle import Bundle
from redshank_core.model.inputs import INPUT_WIDTH, NAMED_INPUTS
from redshank_core.state import decode_state, encode_state
from redshank_core.vocabulary import CATEGORIES
from trainer.data.rows import NO_GROUP, Rows

REHEARSAL = "rehearsal.npz"
LEAST_ROWS = 5
_ROWS_PER_COMPONENT, _ROWS_PER_SOURCE = 20, 300
# Of one class in one kind of source, and of a whole line of bundles.
_MOST_ROWS, _MOST_COMPONENTS, _MOST_INHERITED = 5000, 120, 4000
_LEAST_VARIANCE = 4e-3
_NAMED = len(NAMED_INPUTS)
_WHOLE = np.array([name not in FRACTIONAL and not name.endswith("_share") for name in NAMED_INPUTS])
# A value's logarithm is taken in this unit, and divided so that it weighs about as much as the shape.
_UNIT = np.where(_WHOLE | (np.arange(_NAMED) >= len(FEATURE_NAMES)), 1, 1e-6)
_DIVISOR = np.where(
    np.isin(NAMED_INPUTS, list(CATEGORICAL)) | (np.arange(_NAMED) >= len(FEATURE_NAMES)), 1, 4
)
_UNKNOWN = -1.0
# Nothing lies between two values of these, so a component has its commonest.
_CODES = np.flatnonzero(np.isin(NAMED_INPUTS, [*CATEGORICAL, "sttl", "dttl", "swin", "dwin", "ct_state_ttl"]))
COMPONENT = np.dtype(
    [
        ("category", "u1"),
        ("rows", "<u2"),
        ("codes", "<f2", len(_CODES)),
        ("centre", "<f2", INPUT_WIDTH),
        ("spread", "<f2", INPUT_WIDTH),
    ]
)


def fit_mixture(rows: Rows, training: np.ndarray) -> np.ndarray:
    """Components for each class of each kind of source: a data set, captures and generated traffic."""
    random = np.random.default_rng(0)
    index = random.permutation(training)
    index = index[np.argsort(rows.group[index], kind="stable")]
    kind = np.where(rows.group[index] == NO_GROUP, 0, 1 + np.isin(rows.group[index], rows.generated))
    cells, found = kind * len(CATEGORIES) + rows.category[index], list[tuple[object, ...]]()
    for cell in np.unique(cells):
        members = index[cells == cell]
        group = rows.group[members]
        # Each source gives its first rows, so that a large one does not crowd out the others.
        place = np.arange(len(members)) - np.searchsorted(group, group)
        chosen = np.argsort(place, kind="stable")[:_MOST_ROWS]
        chosen = chosen[(place[chosen] < _ROWS_PER_SOURCE) | (len(np.unique(group)) == 1)]
        found += _components(rows.take(members[chosen]), cell % len(CATEGORIES))
    return np.array(found, COMPONENT)


def draw(mixture: np.ndarray, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows of inputs, and their classes. A component's chance is that of any other in its class."""
    components = np.bincount(mixture["category"])[mixture["category"]]
    drawn = random.choice(mixture, count, p=components**-0.5 / (components**-0.5).sum())
    # Real inputs vary together, so these keep nearer to the centre than independent ones would.
    steps = random.standard_normal((count, INPUT_WIDTH), np.float32).clip(-2, 2) * random.random((count, 1))
    points = drawn["centre"] + drawn["spread"] * steps
    named = np.expm1((points[:, :_NAMED] * _DIVISOR).clip(0, 40)) * _UNIT
    values = np.hstack([np.where(_WHOLE, named.round(), named), points[:, _NAMED:].clip(0, 1)])
    values[points < _UNKNOWN / 2] = np.nan
    values[:, _CODES] = np.where(drawn["codes"] < 0, np.nan, drawn["codes"])
    return values.astype(np.float32), drawn["category"]


def read_mixture(bundle: Bundle | None) -> np.ndarray:
    """Empty for a bundle from before there were any."""
    if not bundle or REHEARSAL not in bundle.files:
        return np.zeros(0, COMPONENT)
    mixture = decode_state(bundle.files[REHEARSAL]).get("components")
    if not isinstance(mixture, np.ndarray) or mixture.dtype != COMPONENT:
        raise InputError(f"model {bundle.version}: its {REHEARSAL} is not one that this release reads")
    return mixture


def with_mixture(bundle: Bundle, mixture: np.ndarray, parent: Bundle | None) -> Bundle:
    """The bundle, with these components after those of its parent."""
    components = np.concatenate([read_mixture(parent)[:_MOST_INHERITED], mixture])
    return Bundle.seal(bundle.manifest, bundle.files | {REHEARSAL: encode_state({"components": components})})


def _components(values: np.ndarray, category: int) -> Iterator[tuple[object, ...]]:
    # Imported late: it takes a second, and drawing does without it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    values = np.unique(np.where(np.isfinite(values) & (values >= 0), values, _UNKNOWN), axis=0)
    if len(values) < LEAST_ROWS:
        return
    points = np.hstack([np.log1p(values[:, :_NAMED].clip(0) / _UNIT) / _DIVISOR, values[:, _NAMED:]])
    points[values < 0] = _UNKNOWN
    model = GaussianMixture(
        min(-(-len(values) // _ROWS_PER_COMPONENT), _MOST_COMPONENTS),
        covariance_type="diag",
        reg_covar=_LEAST_VARIANCE,
        max_iter=10,
        init_params="k-means++",
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        nearest = model.fit_predict(points)
    spreads = np.sqrt((model.covariances_ - _LEAST_VARIANCE).clip(0))
    for number in np.flatnonzero(np.bincount(nearest) >= LEAST_ROWS):
        codes, counts = np.unique(values[nearest == number][:, _CODES], axis=0, return_counts=True)
        # Coarse values pack well, and say less of a component whose rows are nearly alike.
        centre, spread = (np.round(each[number] * 128) / 128 for each in (model.means_, spreads))
        yield category, counts.sum(), codes[counts.argmax()].clip(max=2048), centre, spread
