"""`redshank evaluate`: how well a bundle does on labelled data."""

import json
from enum import StrEnum
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

from redshank.commands.options import Config, Model, new_app
from redshank.settings import load_settings
from redshank.training.inputs import read_rows
from redshank.training.terminal import Data, Label, Seed, notify
from redshank_core.model.bundle import load_bundle
from redshank_core.model.scoring import Engine
from trainer.data.tables import is_unsw_nb15
from trainer.evaluation.evaluate import evaluate as evaluate_bundle
from trainer.evaluation.metrics import FIGURE_NAMES, Figures

app = new_app()

_NEED_ATTACKS, _NEED_BENIGN = ("precision", "recall", "f1", "fnr"), ("fpr",)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


@app.command()
def evaluate(
    data: Data,
    model: Model = None,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TABLE,
    engine: Annotated[
        Engine, typer.Option(case_sensitive=False, help="The detector uses the cascade.")
    ] = Engine.CASCADE,
    corrupt: Annotated[
        bool, typer.Option("--corrupt", help="Zero 20% of the features and add noise of 0.1 to the rest.")
    ] = False,
    label: Label = None,
    seed: Seed = None,
    config: Config = None,
) -> None:
    """Measure a model on labelled data, shuffled and scored as the detector scores.

    With no --model, a UNSW-NB15 table is scored by `field`.
    """
    settings = load_settings(config, detector={"model": model}, trainer={"seed": seed})
    bundle = load_bundle(settings.detector.model)
    rows = read_rows(data, notify, label)
    # The default bundle has never seen that data set.
    if "model" not in settings.detector.model_fields_set and any(map(is_unsw_nb15, rows.sources)):
        bundle = load_bundle("field")
    figures = evaluate_bundle(bundle, rows, engine=engine, corrupted=corrupt, seed=settings.trainer.seed)
    if output_format == Format.JSON:
        print(json.dumps(figures, indent=2))
    else:
        Console(highlight=False).print(_overall(figures), _by_class(figures))
    shared = figures["rows_shared_with_training"]
    notify(
        f"{len(rows):,} rows scored by {bundle.version}. "
        f"{shared:,} ({shared / len(rows):.1%}) are shared with its training data."
    )


def _table(first: str, *others: str) -> Table:
    return Table(first, *(Column(name, justify="right") for name in others), box=box.SIMPLE_HEAD)


def _overall(figures: Figures) -> Table:
    table = _table("Figure", "Value", "95% interval")
    benign = figures["per_class"]["Normal"]["support"]
    undefined = _NEED_ATTACKS if benign == figures["rows"] else () if benign else _NEED_BENIGN
    for key, title in FIGURE_NAMES.items():
        group, name = key.split(".")
        value, interval = figures[group][name], figures["intervals"][group].get(name, ())
        if value is None or name in undefined:
            table.add_row(title, "n/a")
        else:
            table.add_row(title, f"{value:.2%}", " to ".join(f"{end:.2%}" for end in interval))
    return table


def _by_class(figures: Figures) -> Table:
    table = _table("Class", "Rows", "Flagged", "Precision", "Recall", "F1")
    for name, each in figures["per_class"].items():
        if each["support"]:
            shares = (f"{each[key]:.2%}" for key in ("flagged", "precision", "recall", "f1"))
            table.add_row(name, f"{each['support']:,}", *shares)
    return table
