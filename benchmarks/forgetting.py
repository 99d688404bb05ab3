"""What each shipped model flags of UNSW-NB15's classes, before and after retraining on a quiet home."""

import os
import tempfile
from pathlib import Path

import numpy as np

from redshank.pipeline import read_features
from redshank.training.inputs import read_rows
from redshank.training.terminal import notify, progress_bar
from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.features import FeatureBatch
from redshank_core.flows import SECOND
from redshank_core.model.bundle import load_bundle
from redshank_core.model.scoring import Scorer
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.split import split_rows
from trainer.service.candidate import Candidates
from trainer.service.datasets import gather
from trainer.service.reservoir import Reservoir
from trainer.service.settings import RetrainerSettings
from trainer.settings import TrainerSettings

LEARNT_SECONDS = 3 * 86_400


def main() -> None:
    data = Path(os.environ.get("REDSHANK_TEST_DATA", "../shared/data"))
    settings, trainer = RetrainerSettings(), TrainerSettings()
    week = FeatureBatch.join(list(read_features([str(path) for path in sorted(data.glob("home/*.pcap"))])))
    early = week.flows["end"] < week.flows["end"].min() + LEARNT_SECONDS * SECOND
    table = read_rows([data / "unsw" / "training-sample.csv.gz"], notify)
    # Neither the shipped models nor the mixture were fitted to these.
    held = split_rows(table, trainer.validation_share, trainer.seed).validation
    bundles = []
    with tempfile.TemporaryDirectory() as folder, progress_bar() as progress:
        reservoir = Reservoir(Path(folder, "samples.parquet"), settings.max_rows, np.inf)
        reservoir.add("home", Networks(PRIVATE_NETWORKS), week.flows[early], week.values[early], 0)
        datasets = gather(read_rows([], notify, generated=True), reservoir.rows(), [], settings)
        candidates = Candidates(trainer, settings.epochs, Path(folder))
        for parent in map(load_bundle, ("field", "paper")):
            bundles += [parent, candidates.train(datasets.training, parent, progress)]
    groups = {name: table.values[held[table.category[held] == code]] for code, name in enumerate(CATEGORIES)}
    groups["The rest of the home's week"] = week.values[~early]
    print("| Class | Rows | `field` | Retrained | `paper` | Retrained |\n|---|---|---|---|---|---|")
    for name, values in groups.items():
        shares = (np.mean(Scorer(bundle).score(values).category != NORMAL) for bundle in bundles)
        print(f"| {name} | {len(values):,} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")


if __name__ == "__main__":
    main()
