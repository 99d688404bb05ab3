"""LightGBM on the rows and columns that a recipe gives the hybrid."""

import lightgbm
import numpy as np

from redshank_core.features import CATEGORICAL
from redshank_core.model.inputs import INPUT_COLUMN, INPUT_WIDTH, NAMED_INPUTS
from redshank_core.model.verdicts import decide
from redshank_core.state import State
from redshank_core.vocabulary import CATEGORIES
from trainer.balance import draw_shares
from trainer.calibration import calibrate, logits_of
from trainer.data.rows import Rows, class_counts, natural_counts
from trainer.data.split import split_rows
from trainer.network.loss import class_weights
from trainer.recipe import Recipe

_PARAMETERS = {
    "objective": "multiclass",
    "num_class": len(CATEGORIES),
    "learning_rate": 0.05,
    # Without it, classes of a few rows make the boosting diverge.
    "lambda_l2": 1.0,
    "num_threads": 1,
    "verbose": -1,
}
_MOST_ROUNDS, _PATIENCE = 1000, 20


def lightgbm_answers(training: Rows, test: Rows, order: np.ndarray, recipe: Recipe, weighted: bool) -> State:
    """Plain, it names the likeliest class. `weighted`, it gets the recipe's class weights and calibration."""
    split = split_rows(training, recipe.validation_share, recipe.seed)
    columns = [INPUT_COLUMN[name] for name in recipe.inputs]
    columns += range(len(NAMED_INPUTS), INPUT_WIDTH) if recipe.shape else ()
    categorical = [index for index, name in enumerate(recipe.inputs) if name in CATEGORICAL]
    counts = class_counts(training.category[split.training])
    weights = (
        class_weights(natural_counts(training, split.training), recipe)
        if weighted
        else np.ones(len(CATEGORIES))
    )

    def inputs(values: np.ndarray) -> np.ndarray:
        chosen = values[:, columns]
        return np.where(chosen < 0, np.nan, chosen)

    def dataset(index: np.ndarray) -> lightgbm.Dataset:
        category = training.category[index]
        weight = weights[category] * (draw_shares(training, index) if weighted and recipe.balanced else 1)
        return lightgbm.Dataset(
            inputs(training.take(index)),
            category,
            weight=weight / weight.mean(),
            categorical_feature=categorical,
        )

    model = lightgbm.train(
        _PARAMETERS | {"seed": recipe.seed},
        dataset(split.training),
        _MOST_ROUNDS,
        [dataset(split.validation)],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )

    def predict(rows: Rows, index: np.ndarray) -> np.ndarray:
        return np.concatenate([model.predict(inputs(values), num_threads=1) for values in rows.chunks(index)])

    probabilities = predict(test, order)
    if not weighted:
        verdicts = decide(probabilities, weights)
        return {
            "category": probabilities.argmax(axis=1).astype(np.uint8),
            "attack_probability": verdicts.attack_probability,
        }
    held = logits_of(predict(training, split.validation))
    calibration = calibrate(
        held,
        training.category[split.validation],
        weights,
        counts > 0,
        recipe,
        training.captured(split.validation),
    )
    verdicts = calibration.verdicts(logits_of(probabilities))
    return {"category": verdicts.category, "attack_probability": verdicts.attack_probability}
