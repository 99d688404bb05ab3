"""The speed benchmark's rates as bars."""

from pathlib import Path


def draw_chart(rates: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 + 2.2 * len(rates), 3.2), layout="constrained")
    for axes, (workload, by_tool) in zip(
        figure.subplots(1, len(rates), sharey=True, squeeze=False)[0], rates.items(), strict=True
    ):
        names, values = list(by_tool)[::-1], list(by_tool.values())[::-1]
        bars = axes.barh(
            names, values, color=["#c0392b" if "Redshank" in name else "#95a5a6" for name in names]
        )
        axes.bar_label(
            bars,
            [f"{value / 1e6:.1f}M" if value >= 1e6 else f"{value / 1e3:.3g}k" for value in values],
            padding=2,
            fontsize=8,
        )
        axes.set(title=workload, xscale="log", xlim=(100, 2e9), xticks=[1e3, 1e5, 1e7])
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Packets a CPU second, on a log scale", fontsize=10)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "redshank"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
