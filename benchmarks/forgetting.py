"""What one retraining does to a site's false flags, and to each class of real attacks.

The model retrains on the first half of a site's flows, and is measured on the second.
Usage: python -m benchmarks.forgetting [MODEL] [SITE...]
The exit status is 1 if a class loses more than two points, or more than a tenth of the false flags remain.
"""

import functools
import os
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from redshank.scanning import Scan
from redshank.settings import load_settings
from redshank.training.inputs import read_rows
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.flows import SECOND
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.inputs import model_inputs
from redshank_core.model.manifest import FINGERPRINTS
from redshank_core.rollout.retained import flagged
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import Part, Source, collect
from trainer.data.twins import count_shared, fingerprints
from trainer.fitting import no_progress
from trainer.service.attempt import attempt
from trainer.service.candidate import train_candidate
from trainer.service.reservoir import Reservoir
from trainer.service.site import Site, sort_flows

SITES = {
    "madea": "corpus/benign/madea/*/*",
    "home": "home/*.pcap",
    "ucl-dns": "corpus/benign/ucl-dns/*",
    "uclouvain": "benign/uclouvain/*",
    "iot23-hue": "benign/iot23/4-1.conn.log.labeled",
    "iot23-somfy": "benign/iot23/7-1.conn.log.labeled",
    "plant1": "corpus/benign/plant1/*",
}
_ROOT = Path(__file__).parent.parent
_ATTACKS = [
    *(_ROOT / "trainer" / "recipes" / f"{name}.toml" for name in ("open", "restricted")),
    _ROOT / "benchmarks" / "unseen.toml",
]
_ROWS_PER_CAPTURE = 100
_MOST_POINTS, _MOST_REMAINING = 2, 0.1


def real_attacks() -> dict[str, np.ndarray]:
    """By class, from all labelled public captures, whether the model was trained on them or not."""
    found: dict[str, list[np.ndarray]] = {}
    for rows in (read_rows([path], lambda _: None) for path in _ATTACKS):
        for group, code in np.unique(np.column_stack([rows.group, rows.category]), axis=0):
            own = np.random.default_rng(0).permutation(
                np.flatnonzero((rows.group == group) & (rows.category == code))
            )
            if code != NORMAL:
                found.setdefault(CATEGORIES[code], []).append(rows.take(own[:_ROWS_PER_CAPTURE]))
    return {name: np.concatenate(parts) for name, parts in sorted(found.items())}


def halves(files: list[str], model: Bundle) -> tuple[Site, np.ndarray]:
    """What retraining would make of the earlier flows, and the inputs of all later ones."""
    settings = load_settings()
    run = Scan(files, settings, bundle=model)
    whole = FeatureBatch.join([batch for batch, _ in run.batches()])
    cut = np.median(whole.flows["end"])
    early = whole.flows["end"] <= cut
    reservoir = Reservoir(None, settings.retrainer.max_rows, np.inf)
    reservoir.add(run.segment, Networks(settings.sensor.home_net), whole.flows[early], whole.values[early], 0)
    known = [each for each in run.incidents if each.first_seen.timestamp() <= cut / SECOND]
    site = sort_flows(
        reservoir.rows(), {run.segment: np.inf}, known, [], settings.retrainer.incident_margin_hours
    )
    return site, model_inputs(whole.values[~early], whole.flows[~early])


def was_trained_on(model: Bundle, inputs: np.ndarray) -> bool:
    """Plain flows such as ARP's are alike on every network, so a few matches say nothing."""
    hashes = np.unique(fingerprints(collect([Part(inputs, np.zeros(len(inputs), int), Source(name=""))])))
    return count_shared(hashes, model.files[FINGERPRINTS]) > 0.02 * len(hashes)


def main() -> int:
    data = Path(os.environ.setdefault("REDSHANK_TEST_DATA", "../shared/data"))
    settings = load_settings()
    model, attacks = load_bundle(next(iter(sys.argv[1:]), settings.detector.model)), real_attacks()
    train = functools.partial(
        train_candidate, settings.trainer, settings.retrainer.epochs, progress=no_progress
    )
    found = {name: flagged(model, values).mean() for name, values in attacks.items()}
    table, flags, worst = [], np.zeros(2, int), 0.0
    for name in sys.argv[2:] or SITES:
        site, later = halves([str(path) for path in sorted(data.glob(SITES[name]))], model)
        if was_trained_on(model, later):
            print(f"{name} is left out: {model.version} was trained on it", file=sys.stderr)
            continue
        began = time.process_time()
        made = attempt(site, None, [], model, model, settings.retrainer, train)
        seconds, result = time.process_time() - began, made.candidate or model
        print(*made.sentences, sep="\n", file=sys.stderr)
        before, after = (int(flagged(each, later).sum()) for each in (model, result))
        losses = {
            each: 100 * (found[each] - flagged(result, values).mean()) for each, values in attacks.items()
        }
        most = max(losses, key=losses.__getitem__)
        lost = f"{losses[most]:.1f} ({most})" if losses[most] > 0 else "None"
        table.append(
            (name, made.outcome, f"{len(later):,}", f"{before:,}", f"{after:,}", lost, f"{seconds:.0f}")
        )
        flags, worst = flags + np.array([before, after]), max(worst, losses[most])
    print_table(
        ("Site", "Outcome", "Later flows", "Flagged before", "After", "Most points lost", "CPU seconds"),
        table,
    )
    print(
        f"{flags[1]:,} of {flags[0]:,} false flags remain. Rows of attacks:",
        *(f"{len(each):,} {name}" for name, each in attacks.items()),
    )
    return int(worst > _MOST_POINTS or flags[1] > _MOST_REMAINING * flags[0])


if __name__ == "__main__":
    sys.exit(main())
