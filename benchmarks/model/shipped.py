"""A bundle as users run it: on sources that it never saw, with the patterns off, and what scoring costs."""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.corpus import findings
from benchmarks.model.cases import Scores, Traffic, read_traffic
from benchmarks.tables import print_table
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.pipeline import read_features
from redshank.training.captures import capture_parts
from redshank.training.label_file import read_label_file
from redshank_core.addresses import Networks
from redshank_core.facts import FACT_GROUPS
from redshank_core.incident import Incident
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.scoring import Engine, Scorer
from redshank_core.model.verdicts import decide
from redshank_core.vocabulary import NORMAL

_UNSEEN = Path(__file__).parents[1] / "unseen.toml"
_RECORDED = Path(__file__).parents[2] / "tests" / "recorded"


def unseen(bundle: Bundle) -> Iterator[tuple[object, ...]]:
    flagged = defaultdict[tuple[str, str], list[bool]](list)
    for entry in read_label_file(_UNSEEN).capture:
        for path in entry.paths(_UNSEEN.parent):
            scorer = Scorer(bundle)
            for part in capture_parts(path, entry, print):
                found = scorer.score(part.values).category != NORMAL
                flagged["Ordinary" if entry.label == NORMAL else "Scan or flood", entry.name] += (
                    found.tolist()
                )
    return ((*key, f"{len(each):,}", f"{np.mean(each):.1%}") for key, each in sorted(flagged.items()))


def without_patterns(bundle: Bundle, traffic: Traffic) -> list[Incident]:
    detector, home = Detector(bundle, DetectorSettings()), Networks(traffic.case["home_net"].split(","))
    incidents: dict[str, Incident] = {}
    for batch in read_features([str(traffic.path)]):
        for name in FACT_GROUPS["patterns"]:
            batch.flows[name] = batch.flows.dtype[name].type()
        incidents |= {each.id: each for each in detector.process("case", home, batch).incidents}
    return list(incidents.values())


def print_incidents(bundle: Bundle, title: str, traffic: list[Traffic]) -> None:
    attacks = [each for each in traffic if each.family != "ordinary"]
    found = [findings(each.case, without_patterns(bundle, each)) for each in attacks]
    alone = sum(bool(each) and all(one.kind == "classifier" for one in each) for each in found)
    raised = [bool(without_patterns(bundle, each)) for each in traffic if each.family == "ordinary"]
    print(
        f"- {title}, with no pattern: an incident for {sum(map(bool, found))} of {len(found)} quiet attacks, "
        f"{alone} of them by the model alone, and in {sum(raised)} of {len(raised)} ordinary cases"
    )


def print_engines(bundle: Bundle, traffic: list[Traffic]) -> None:
    def flags(engine: Engine) -> np.ndarray:
        return (
            np.concatenate([Scorer(bundle, engine).score(each.inputs).category for each in traffic]) != NORMAL
        )

    scaled, hybrid = (
        bundle.preprocess(np.concatenate([each.inputs for each in traffic])),
        flags(Engine.HYBRID),
    )
    print(
        f"- The cascade agrees with the hybrid on {np.mean(flags(Engine.CASCADE) == hybrid):.2%} of the flows"
    )
    for name, entropy in (
        ("Training's", bundle.training_entropy),
        ("A flood's", 0 * bundle.training_entropy),
    ):
        parts = np.array_split(scaled, len(scaled) // 512)
        found = np.concatenate(
            [bundle.hybrid(features=each, entropy=np.tile(entropy, (len(each), 1))) for each in parts]
        )
        changed = (decide(found, bundle.category_weights).category != NORMAL) != hybrid
        print(
            f"- {name} entropy in place of the window's changes {1e4 * changed.mean():.0f} verdicts in 10,000"
        )


def print_cost(bundle: Bundle, traffic: list[Traffic]) -> None:
    scoring, sent, began = 0.0, 0, time.process_time()
    for each in traffic:
        detector, home = Detector(bundle, DetectorSettings()), Networks(each.case["home_net"].split(","))
        for batch in read_features([str(each.path)]):
            before = time.thread_time()
            verdicts = detector.score(batch)
            scoring += time.thread_time() - before
            detector.process("case", home, batch, verdicts)
        sent += detector.scorer.hybrid_rows
    flows = sum(len(each.inputs) for each in traffic)
    print(
        f"- Scoring takes {scoring / (time.process_time() - began):.0%} of the time "
        f"on {len(traffic)} ordinary cases, "
        f"{1e6 * scoring / flows:.1f} microseconds a flow, "
        f"and sends {sent / flows:.0%} of the flows to the hybrid"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DetectorSettings().model)
    bundle = load_bundle(parser.parse_args().model)
    data = Path(os.environ.setdefault("REDSHANK_TEST_DATA", "../shared/data"))
    print_table(("Traffic", "Source", "Flows", "Flagged"), unseen(bundle))
    corpus = list(read_traffic(data / "corpus", "attacks.tsv", "ordinary.tsv"))
    for title, traffic in (
        ("The lab's cases", list(read_traffic(_RECORDED, "cases.tsv"))),
        ("The corpus", corpus),
    ):
        scores = Scores.of(
            traffic, [Scorer(bundle).score(each.inputs).attack_probability for each in traffic]
        )
        print(
            f"- {title}: {scores.found()} of {len(scores.attacks)} quiet attacks flagged, "
            f"and {scores.false_rate():.2%} of ordinary flows"
        )
        print_incidents(bundle, title, traffic)
    print_engines(bundle, corpus)
    ordinary = [each for each in corpus if each.family == "ordinary"]
    print_cost(bundle, ordinary)
    # Setting up for a small case takes longer than scanning it, which flatters that share.
    print_cost(bundle, [each for each in ordinary if len(each.inputs) >= 1000])


if __name__ == "__main__":
    main()
