"""How many flows the classifier alone flags, on devices and networks that it was not trained on.

The `field` recipe is trained twice, each time without some of its captures, and measured on those. The
shipped bundle is measured on the networks that its terms keep out of training.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from redshank.training.captures import capture_parts
from redshank.training.generated import generated_parts
from redshank.training.label_file import Captures, read_label_file
from redshank.training.terminal import notify, progress_bar
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.scoring import Scorer
from redshank_core.vocabulary import NORMAL
from trainer.data.rows import collect
from trainer.data.tables import read_table
from trainer.hardware import prepare_device
from trainer.output import CHECKPOINT, write_bundle
from trainer.recipe import recipe_for
from trainer.settings import TrainerSettings
from trainer.training import run_id, train

HERE = Path(__file__).parent
FIELD_LABELS = HERE.parent / "trainer" / "recipes" / "field.toml"
# Every capture is left out once. The two Blink cameras are one product, so they go together.
FOLDS = (
    ("home/blink", "home/schlage", "/sentinel/", "/mudscope/", "/stopddos/"),
    ("home/lockly", "/lifecycle/", "/hcrl/"),
)

Capture = tuple[Path, Captures]
# By kind of traffic and source: the flows flagged, and all flows.
Tally = dict[tuple[str, str], np.ndarray]


def listed(label_file: Path) -> list[Capture]:
    return [(path, entry) for entry in read_label_file(label_file).capture for path in entry.paths(HERE)]


def trained_on(captures: list[Capture], data: Path, cache: Path, epochs: int | None) -> Bundle:
    def parts() -> Iterator:
        yield from read_table(data / "unsw" / "training-sample.csv.gz", notify)
        for path, entry in captures:
            yield from capture_parts(path, entry, notify)
        yield from generated_parts()

    rows, settings = collect(parts()), TrainerSettings(epochs=epochs)
    recipe = recipe_for(settings)
    folder = cache / run_id(rows, recipe)[:16]
    if not (folder / "manifest.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with progress_bar() as progress:
            device = prepare_device(settings)
            bundle = train(rows, recipe, device=device, checkpoint=folder / CHECKPOINT, progress=progress)
        write_bundle(bundle, folder)
    return load_bundle(folder)


def count_flagged(bundle: Bundle, captures: Iterable[Capture], tally: Tally) -> None:
    """Every labelled flow of each capture, in its order."""
    for path, entry in captures:
        scorer = Scorer(bundle)
        benign = "benign, home devices" if path.parent.name == "home" else "benign, other networks"
        for part in capture_parts(path, entry.model_copy(update={"sample": None}), notify):
            flagged = scorer.score(part.values).category != NORMAL
            for kind, chosen in (
                (benign, part.category == NORMAL),
                ("scans and floods", part.category != NORMAL),
            ):
                if chosen.any():
                    tally[kind, entry.name] += flagged[chosen].sum(), chosen.sum()


def report(tally: Tally) -> None:
    print("| Traffic | Source | Flows | Flagged |\n|---|---|---|---|")
    for kind in sorted({kind for kind, _ in tally}):
        rows = {name: counts for (each, name), counts in tally.items() if each == kind}
        for name, (flagged, flows) in rows.items():
            print(f"| {kind} | {name} | {flows:,} | {flagged / flows:.2%} |")
        if len(rows) > 1:
            flagged, flows = np.array(list(rows.values())).T
            shares = f"**{flagged.sum() / flows.sum():.2%}**; mean of sources {np.mean(flagged / flows):.2%}"
            print(f"| {kind} | **All** | {flows.sum():,} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cache", type=Path, default=Path("build/per-flow"), help="where the fold models are kept"
    )
    parser.add_argument(
        "--model", default="field", help="the bundle for the networks that are never trained on"
    )
    parser.add_argument("--no-folds", action="store_true", help="train nothing; measure --model only")
    parser.add_argument("--epochs", type=int, help="for the fold models; default: the recipe's")
    options = parser.parse_args()
    data = Path(os.environ.setdefault("REDSHANK_TEST_DATA", "../shared/data"))
    tally: Tally = defaultdict(lambda: np.zeros(2, int))
    captures = listed(FIELD_LABELS)
    for fold in () if options.no_folds else FOLDS:
        left_out = [each for each in captures if any(mark in each[0].as_posix() for mark in fold)]
        bundle = trained_on(
            [each for each in captures if each not in left_out], data, options.cache, options.epochs
        )
        count_flagged(bundle, left_out, tally)
    count_flagged(load_bundle(options.model), listed(HERE / "unseen.toml"), tally)
    report(tally)


if __name__ == "__main__":
    main()
