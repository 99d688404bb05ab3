"""A study as one HTML page that needs no other file."""

from pathlib import Path

import jinja2

from trainer.evaluation.metrics import FIGURE_NAMES, Figures
from trainer.study.charts import draw_charts
from trainer.study.claims import PAPER

_NAMES = FIGURE_NAMES | {
    "corrupted_accuracy": "Accuracy under corruption",
    "corruption_loss": "Points lost under corruption",
}


def render_report(figures: Figures) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"percent": _percent, "spread": _spread}
    template = environment.get_template("report.html")
    return template.render(figures, charts=draw_charts(figures), names=_NAMES, paper=PAPER)


def _percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.2f}"


def _spread(figure: Figures | None) -> str:
    if figure is None:
        return ""
    return _percent(figure["mean"]) + ("" if figure["sd"] is None else f" ± {_percent(figure['sd'])}")
