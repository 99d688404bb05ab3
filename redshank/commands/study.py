"""`redshank study`: the paper's whole evaluation as one report."""

import json
from pathlib import Path
from typing import Annotated

import typer

from redshank.commands.options import Config, new_app
from redshank.settings import load_settings
from redshank.training.inputs import read_rows
from redshank.training.terminal import (
    Data,
    Epochs,
    Label,
    Seed,
    notify,
    progress_bar,
    require,
    warn_of_test_set,
)
from redshank_core.files import write_whole
from trainer.data.rows import sample
from trainer.study.plan import EFFORTS, Preset, make_plan

app = new_app()


@app.command()
def study(
    data: Data,
    test: Annotated[list[Path], typer.Option(metavar="FILE", help="The test data; repeatable.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="For report.html, figures.json and the runs."),
    ] = Path("study"),
    preset: Annotated[
        Preset,
        typer.Option(case_sensitive=False, help="full: as published. short: 10 epochs. quick: a check."),
    ] = Preset.FULL,
    profile: Annotated[str, typer.Option(metavar="paper|field", help="The profile to take apart.")] = "paper",
    epochs: Epochs = None,
    seed: Seed = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Seeds for each variant. Default: 3.")
    ] = None,
    jobs: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="Models to train at once, a core each.")
    ] = 1,
    label: Label = None,
    config: Config = None,
) -> None:
    """Repeat the paper's experiments on DATA. After an interruption, the same command goes on."""
    require("lightgbm", "matplotlib", "jinja2", "torch")
    settings = load_settings(config, trainer={"profile": profile, "epochs": epochs, "seed": seed}).trainer
    training_rows = sample(read_rows(data, notify, label), EFFORTS[preset].training_rows)
    whole_test = read_rows(test, notify, label)
    test_rows = sample(whole_test, EFFORTS[preset].test_rows)
    warn_of_test_set(training_rows)
    # Imported late, so that bad input is reported without the wait for torch.
    from trainer.hardware import prepare_device
    from trainer.study.figures import study_figures
    from trainer.study.parallel import train_ahead
    from trainer.study.report import render_report
    from trainer.study.runs import Runs

    with progress_bar() as progress:
        runs = Runs(training_rows, test_rows, output / "runs", prepare_device(settings), progress)
        plan = make_plan(settings, preset, seeds)
        if jobs > 1:
            train_ahead(plan, runs, settings, jobs)
        figures = study_figures(plan, runs, whole_test)
    for name, text in (
        ("figures.json", json.dumps(figures, indent=1)),
        ("report.html", render_report(figures)),
    ):
        with write_whole(output / name) as stream:
            stream.write(text.encode())
        print(output / name)
