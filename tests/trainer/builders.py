import csv
import io

import numpy as np

from redshank_core.features import CATEGORICAL, COLUMN, FEATURE_NAMES
from redshank_core.vocabulary import CATEGORIES, Proto
from trainer.data.rows import Part, Source, collect
from trainer.recipe import recipe_for
from trainer.settings import TrainerSettings

DOS, RECONNAISSANCE = CATEGORIES.index("DoS"), CATEGORIES.index("Reconnaissance")
SMALL = {"dnn_width": 16, "cnn_channels": 4, "head_width": 16}


def labelled_values(count, seed=0):
    """Benign rows, floods and scans, told apart by their connection counts."""
    random = np.random.default_rng(seed)
    category = random.choice([0, 0, DOS, RECONNAISSANCE], count)
    values = random.integers(1, 30, (count, len(FEATURE_NAMES))).astype(float)
    values[:, COLUMN["dur"]] /= 4
    values[:, COLUMN["proto"]] = random.choice([Proto.TCP, Proto.UDP], count)
    values[:, [COLUMN["service"], COLUMN["state"]]] = random.integers(0, 5, (count, 2))
    values[category == DOS, COLUMN["ct_dst_ltm"]] += 70
    values[category == RECONNAISSANCE, COLUMN["ct_src_ltm"]] += 70
    return values, category


def made_up_rows(count, seed=0):
    return collect(
        [Part(*labelled_values(count, seed), Source(name=f"made up {seed}", terms=f"terms {seed}"))]
    )


def small_recipe(profile="field", network=None, **changes):
    settings = TrainerSettings(
        profile=profile,
        epochs=3,
        batch_size=64,
        learning_rate=0.01,
        network=SMALL | (network or {}),
        student={"steps_per_epoch": 40, "widths": [16]},
    )
    return recipe_for(settings).model_copy(update=changes)


def records(count, seed=0):
    """Rows as the train/test CSVs spell them."""
    table = []
    for number, (row, code) in enumerate(zip(*labelled_values(count, seed), strict=True), start=1):
        cells = {
            name: CATEGORICAL[name][int(value)] if name in CATEGORICAL else f"{value:g}"
            for name, value in zip(FEATURE_NAMES, row, strict=True)
        }
        table.append(
            {"id": str(number), **cells, "attack_cat": CATEGORIES[code], "label": str(int(code > 0))}
        )
    return table


def csv_text(table, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(table[0]), lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue()
