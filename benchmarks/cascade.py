"""The cascade, the student and an int8 student beside the hybrid alone: speed, agreement and macro-F1."""

import argparse
import copy
import os
import time
from pathlib import Path

import numpy as np

from redshank.pipeline import read_features
from redshank.training.inputs import read_rows
from redshank.training.terminal import notify
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.manifest import STUDENT
from redshank_core.model.runtime import Graph
from redshank_core.model.scoring import Engine, Scorer
from redshank_core.vocabulary import NORMAL
from trainer.evaluation.evaluate import shuffled
from trainer.evaluation.metrics import confusion_matrix, headline
from trainer.export import to_int8

LEAST_SECONDS = 2


def timed(bundle: Bundle, engine: Engine, captures: list[np.ndarray]) -> tuple[np.ndarray, float, float]:
    """The categories, rows a CPU second, and the share of rows that reached the hybrid."""
    began, passes = time.process_time(), 0
    while not passes or time.process_time() - began < LEAST_SECONDS:
        scorers = [Scorer(bundle, engine) for _ in captures]
        parts = [scorer.score(values).category for scorer, values in zip(scorers, captures, strict=True)]
        passes += 1
    category = np.concatenate(parts)
    speed = passes * len(category) / (time.process_time() - began)
    return category, speed, sum(scorer.hybrid_rows for scorer in scorers) / len(category)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="field")
    bundle = load_bundle(parser.parse_args().model)
    data = Path(os.environ.get("REDSHANK_TEST_DATA", "../shared/data"))
    paths = [
        path for folder in ("home", "benign", "attack") for path in sorted((data / folder).rglob("*.pcap*"))
    ]
    captures = [np.concatenate([batch.values for batch in read_features([str(path)])]) for path in paths]
    test = read_rows([data / "unsw" / "test-set.csv.gz"], notify)
    order = shuffled(test, 0)
    quantised = copy.copy(bundle)
    examples = bundle.preprocess(read_rows([data / "unsw" / "training-sample.csv.gz"], notify).values)
    quantised.student = Graph(to_int8(bundle.files[STUDENT], examples))
    engines = {
        "Hybrid": (bundle, Engine.HYBRID),
        "Cascade": (bundle, Engine.CASCADE),
        "Student": (bundle, Engine.STUDENT),
        "Student, int8": (quantised, Engine.STUDENT),
    }
    print(f"{bundle.version}: {sum(map(len, captures)):,} flows of {len(paths)} captures\n")
    print("| Engine | Flows/s | Speed-up | To the hybrid | Agrees, captures | Agrees, UNSW-NB15 | Macro-F1 |")
    print("|---|---|---|---|---|---|---|")
    reference = None
    for name, (model, engine) in engines.items():
        on_captures, speed, forwarded = timed(model, engine, captures)
        scorer = Scorer(model, engine)
        on_test = scorer.score(test.values[order]).category
        reference = reference or (speed, on_captures, on_test)
        pairs = zip((on_captures, on_test), reference[1:], strict=True)
        agreement = " | ".join(
            f"{np.mean((ours == NORMAL) == (theirs == NORMAL)):.2%}" for ours, theirs in pairs
        )
        macro_f1 = headline(confusion_matrix(test.category[order], on_test))["multiclass"]["macro_f1"]
        print(
            f"| {name} | {speed:,.0f} | {speed / reference[0]:.1f} | {forwarded:.1%} "
            f"({scorer.hybrid_rows / len(on_test):.1%} of UNSW-NB15) | {agreement} | {macro_f1:.4f} |"
        )


if __name__ == "__main__":
    main()
