"""The model's inputs for each quiet attack and each ordinary case, and the figures from its scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.tables import Case, read_cases
from redshank.pipeline import read_features
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.flows import Family
from redshank_core.model.inputs import model_inputs
from redshank_core.vocabulary import Proto

QUIET = ("exploit", "shell", "download", "c2", "dns_tunnel", "icmp_tunnel", "mining", "web_scan")
FALSE_RATE = 0.01
_ENOUGH_FLOWS, _ENOUGH_SHARE = 10, 0.25


@dataclass(frozen=True)
class Traffic:
    """All of a case's flows in their order, of which those `counted` are its attack's, or ordinary."""

    case: Case
    path: Path
    inputs: np.ndarray
    counted: np.ndarray

    @property
    def family(self) -> str:
        return self.case.get("family", "ordinary")

    @property
    def source(self) -> str:
        return self.path.parent.name


@dataclass(frozen=True)
class Scores:
    """For each attack, the threshold below which it is found; and each ordinary flow's probability."""

    attacks: np.ndarray
    ordinary: dict[str, np.ndarray]

    @staticmethod
    def of(traffic: Sequence[Traffic], probabilities: Sequence[np.ndarray]) -> "Scores":
        attacks, ordinary = [], defaultdict(list)
        for each, scores in zip(traffic, probabilities, strict=True):
            own = np.sort(scores[each.counted])[::-1]
            if each.family == "ordinary":
                ordinary[each.source].append(own)
            else:
                attacks.append(own[min(_ENOUGH_FLOWS, int(np.ceil(_ENOUGH_SHARE * len(own)))) - 1])
        return Scores(np.array(attacks), {name: np.concatenate(parts) for name, parts in ordinary.items()})

    def found(self, threshold: float = 0.5) -> int:
        return int((self.attacks > threshold).sum())

    def false_rate(self, threshold: float = 0.5) -> float:
        """The mean over sources."""
        return float(np.mean([np.mean(each > threshold) for each in self.ordinary.values()]))

    def found_at(self, false_rate: float = FALSE_RATE) -> int:
        """With the threshold set afterwards for this rate, which compares models and predicts nothing."""
        scores = np.concatenate(list(self.ordinary.values()))
        weights = np.concatenate([np.full(len(each), 1 / len(each)) for each in self.ordinary.values()])
        return self.found(np.quantile(scores, 1 - false_rate, weights=weights, method="inverted_cdf"))

    def area(self) -> float:
        """Under the curve of attacks found against the false rate."""
        return 1 - float(np.mean([self.false_rate(each) for each in self.attacks]))


def read_traffic(folder: Path, *tables: str) -> Iterator[Traffic]:
    for case in (each for table in tables for each in read_cases(folder / table)):
        if case.get("family", "ordinary") not in (*QUIET, "ordinary"):
            continue
        batch = FeatureBatch.join(list(read_features([str(folder / case["case"])])))
        over_ip = batch.flows["family"] == Family.IP
        flows, values = batch.flows[over_ip], batch.values[over_ip]
        counted = _of_attack(flows, case) if case.get("victim_ip") else np.ones(len(flows), bool)
        if counted.any():
            yield Traffic(case, folder / case["case"], model_inputs(values, flows), counted)


def _of_attack(flows: np.ndarray, case: Case) -> np.ndarray:
    """Those between its two addresses; or all, where the table gives those of a tunnel round them."""
    ends = Networks([case["attacker_ip"], case["victim_ip"]])
    between = ends.contains(flows["src_hi"], flows["src_lo"]) & ends.contains(
        flows["dst_hi"], flows["dst_lo"]
    )
    return (between | ~between.any()) & (flows["proto"] != Proto.ARP)
