"""The report's pictures, drawn from the study's figures."""

import base64
import io

import numpy as np
from matplotlib.figure import Figure

from redshank_core.vocabulary import CATEGORIES
from trainer.evaluation.metrics import Figures

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7")
_CLAIM = "#555555"
_RADAR = {
    "binary.accuracy": "Binary\naccuracy",
    "binary.precision": "Binary\nprecision",
    "binary.recall": "Binary\nrecall",
    "multiclass.accuracy": "Ten-class\naccuracy",
    "multiclass.macro_precision": "Macro\nprecision",
    "multiclass.macro_recall": "Macro\nrecall",
    "multiclass.macro_f1": "Macro-F1",
}


def draw_charts(figures: Figures) -> dict[str, str]:
    """PNG data URLs by name."""
    charts = {
        "confusion": _confusion(figures["models"]),
        "learning": _learning(figures["models"]),
        "radar": _radar(figures["models"]),
        "ablation": _ablation(figures["ablation"]),
    }
    if figures["attention"]:
        charts["attention"] = _attention(figures["attention"]["weights"])
    return {name: _data_url(chart) for name, chart in charts.items()}


def _confusion(models: Figures) -> Figure:
    figure = Figure((11, 10.5), layout="constrained")
    for axes, (name, model) in zip(figure.subplots(2, 2).flat, models.items(), strict=True):
        counts = np.array(model["confusion"])
        shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        for row, column in np.argwhere(shares > 0.5):
            colour = "white" if shares[row, column] > 55 else "black"
            axes.text(
                column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=colour, size=9
            )
        axes.set_xticks(range(len(CATEGORIES)), CATEGORIES, rotation=45, ha="right")
        axes.set_yticks(range(len(CATEGORIES)), CATEGORIES)
        axes.set(title=name, xlabel="Predicted", ylabel="True")
    return figure


def _learning(models: Figures) -> Figure:
    curves = {
        "training_loss": "Training loss",
        "validation_loss": "Validation loss",
        "binary_accuracy": "Validation binary accuracy",
        "macro_f1": "Validation macro-F1",
    }
    figure = Figure((11, 6.5), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(2, 2).flat, curves.items(), strict=True):
        for colour, (name, model) in zip(_COLOURS, models.items(), strict=True):
            values = [epoch[key] for epoch in model["history"]]
            axes.plot(range(1, len(values) + 1), values, ".-", color=colour, label=name)
        axes.set(title=title, xlabel="Epoch")
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    return figure


def _radar(models: Figures) -> Figure:
    figure = Figure((8, 5.5), layout="constrained")
    axes = figure.add_subplot(projection="polar")
    angles = np.linspace(0, 2 * np.pi, len(_RADAR) + 1)
    keys = [*_RADAR, next(iter(_RADAR))]
    for colour, (name, model) in zip(_COLOURS, models.items(), strict=True):
        axes.plot(angles, [model["figures"][key] for key in keys], color=colour, label=name)
    claimed = next(iter(models.values()))["paper"]
    axes.plot(angles, [claimed[key] for key in keys], "--", color=_CLAIM, label="Full, as claimed")
    axes.set_xticks(angles[:-1], list(_RADAR.values()))
    axes.tick_params(axis="x", pad=18)
    axes.set_ylim(0, 1.03)
    figure.legend(loc="outside right upper")
    return figure


def _ablation(variants: Figures) -> Figure:
    panels = {
        "binary.accuracy": "Binary accuracy, %",
        "multiclass.macro_f1": "Macro-F1, %",
        "corruption_loss": "Points lost under corruption",
    }
    figure = Figure((11, 4.8), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, 3, sharey=True), panels.items(), strict=True):
        for row, variant in enumerate(variants.values()):
            seeds = 100 * np.array(variant[key]["values"])
            axes.barh(row, seeds.mean(), color=_COLOURS[0] if row == 0 else "#8FC1E3", label="Mean")
            axes.plot(seeds, np.full(len(seeds), row), "|", color="black", label="One seed")
            axes.plot(
                100 * variant["paper"].get(key, np.nan), row, "D", color=_COLOURS[1], ms=5, label="Claimed"
            )
        axes.set_title(title)
        axes.grid(axis="x", alpha=0.3)
    first = figure.axes[0]
    first.set_yticks(range(len(variants)), list(variants))
    first.invert_yaxis()
    handles = dict(zip(*reversed(first.get_legend_handles_labels()), strict=True))
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=3)
    return figure


def _attention(weights: dict[str, float]) -> Figure:
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    figure = Figure((11, 4.2), layout="constrained")
    axes = figure.add_subplot()
    axes.bar(ranked, [weights[name] for name in ranked], color=_COLOURS[0])
    axes.axhline(sum(weights.values()) / len(weights), color=_CLAIM, linestyle="--", label="Even attention")
    axes.tick_params(axis="x", rotation=90)
    axes.set(ylabel="Mean weight")
    axes.margins(x=0.01)
    axes.legend()
    return figure


def _data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
