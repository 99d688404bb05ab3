"""Labelled rows from a public data set's table, or from that of `redshank features` with a label column."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from redshank_core.errors import InputError
from redshank_core.features import CATEGORICAL, COLUMN, FEATURE_NAMES, FRACTIONAL, UNKNOWN_CODE
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data import columns
from trainer.data.audit import TableAudit
from trainer.data.columns import BLANK, LABEL_COLUMNS, UNNAMED_ATTACK, BadCellError
from trainer.data.other_sets import translated
from trainer.data.rows import Part, Source
from trainer.data.sheets import Block, read_blocks

GENERIC = CATEGORIES.index("Generic")
# The official files, too, have a few names that our vocabulary lacks.
_ODD_NAMES = 0.01
_UNSW_NB15 = {
    "credit": "Moustafa and Slay, UNSW-NB15, 2015",
    "terms": "Free for academic research; commercial use needs the authors' agreement",
    "labels": "the authors'",
}


def read_table(path: Path, notify: Callable[[str], None], label: int | None = None) -> Iterator[Part]:
    """`label` is the category of every row, for a table that has no label column."""
    audit = TableAudit()
    rows = unnamed = 0
    unknown: Counter[str] = Counter()
    decimal_marks: dict[str, str] = {}
    try:
        for given in read_blocks(path):
            block, terms = translated(given) or (given, _UNSW_NB15 if _has_unsw_layout(given) else {})
            values, category = _values(block), _categories(block, label)
            _refuse_mixed_marks(block, decimal_marks)
            unknown += Counter(
                {name: int((values[:, COLUMN[name]] == UNKNOWN_CODE).sum()) for name in CATEGORICAL}
            )
            rows += len(values)
            unnamed += int((category == UNNAMED_ATTACK).sum())
            category[category == UNNAMED_ATTACK] = GENERIC
            audit.add(values, category)
            if terms:
                yield Part(values, category, Source.model_validate({"name": path.name, **terms}))
            else:
                yield Part(values, category, Source(name=path.name), group=str(path))
        audit.refuse_bad_data()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if unnamed:
        notify(f"{path}: {unnamed:,} attacks have no category and count as Generic")
    if note := audit.official_note(path.name):
        notify(f"{path}: {note}")
    for name, count in unknown.items():
        if count > _ODD_NAMES * rows:
            notify(f"{path}: column {name} is blank or unknown in {count:,} rows, and counts as absent there")


def is_unsw_nb15(source: Source) -> bool:
    return source.credit == _UNSW_NB15["credit"]


def _has_unsw_layout(block: Block) -> bool:
    """That of the raw files, or of the train/test CSVs with their `id` or their `attack_cat`."""
    others = set(block.columns) - {*FEATURE_NAMES, "label", ""}
    if "community_id" in others:
        return False
    return {"srcip", "dsport"} <= others or "id" in others or others == {"attack_cat"}


def _refuse_mixed_marks(block: Block, first_seen: dict[str, str]) -> None:
    """Where a file has both, one of them separates thousands. `first_seen` is kept from block to block."""
    if not block.decimal_comma:
        return
    for name in sorted(FRACTIONAL.intersection(block.columns)):
        cells = block.columns[name]
        for mark in set(",.").intersection("".join(cells)).difference(first_seen):
            index = next(index for index, cell in enumerate(cells) if mark in cell)
            first_seen[mark] = f"{cells[index].strip():.40} in row {block.row_numbers[index]}, column {name}"
    if len(first_seen) == 2:
        raise InputError(
            f"has both decimal marks ({first_seen[',']}; {first_seen['.']}); "
            "save it with one, and without thousands separators"
        )


def _values(block: Block) -> np.ndarray:
    is_raw = "rate" not in block.columns and "srcip" in block.columns and "community_id" not in block.columns
    present = [name for name in FEATURE_NAMES if not (is_raw and name == "rate")]
    if missing := [name for name in present if name not in block.columns]:
        raise InputError(f"the header row has no column named {', '.join(missing)}")
    values = np.zeros((len(block.row_numbers), len(FEATURE_NAMES)))
    for name in present:
        cells = block.columns[name]
        try:
            column = (
                columns.codes(name, cells)
                if name in CATEGORICAL
                else columns.numbers(name, cells, block.decimal_comma)
            )
        except BadCellError as error:
            raise _at(block, error.index, f"column {name}: {error}") from error
        values[:, COLUMN[name]] = (
            np.nan_to_num(column) if is_raw and name in columns.RAW_BLANK_IS_ZERO else column
        )
    if is_raw:
        duration, sent, received = (values[:, COLUMN[name]] for name in ("dur", "spkts", "dpkts"))
        # Rounded as in the train/test CSVs, so that a row in both is seen to be shared.
        rate = np.maximum(sent + received - 1, 0) / np.where(
            duration > 0, duration.astype(np.float32), np.inf
        )
        values[:, COLUMN["rate"]] = [float(f"{each:.10g}") for each in rate.round(6).tolist()]
    return values


def _categories(block: Block, label: int | None) -> np.ndarray:
    """Several label columns must agree, and the one that names a category wins."""
    names = [name for name in LABEL_COLUMNS if name in block.columns]
    if "attack_probability" in block.columns and "category" in names:
        names.remove("category")
        if not names and label is None:
            raise InputError(
                "its category column holds a model's verdicts, which are no labels; add a label column"
            )
    if not names and label is None:
        raise InputError(
            "the header row has no label column; add one named label or attack_cat, or pass --label"
        )
    category = np.full(len(block.row_numbers), BLANK if names else label)
    for name in names:
        try:
            said = columns.labels(block.columns[name])
        except BadCellError as error:
            raise _at(block, error.index, f"column {name}: {error}") from error
        both = (said != BLANK) & (category != BLANK)
        differ = ((said == NORMAL) != (category == NORMAL)) | (
            (said > 0) & (category > 0) & (said != category)
        )
        for index in np.flatnonzero(both & differ)[:1]:
            raise _at(block, index, f"columns {' and '.join(names)} contradict each other")
        category = np.where((category >= 0) | (said == BLANK), category, said)
    for index in np.flatnonzero(category == BLANK)[:1]:
        raise _at(block, index, f"column {names[-1]} is empty")
    return category


def _at(block: Block, index: int, problem: str) -> InputError:
    return InputError(f"row {block.row_numbers[index]}, {problem}")
