"""Runs the detector with each layer alone and with all together, scoring each flow once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.incident import Incident, Layer
from redshank_core.model.bundle import Bundle
from redshank_core.model.scoring import Scorer
from redshank_core.model.verdicts import Verdicts

ALL = "all"
SETUPS = {layer.value: frozenset({layer}) for layer in Layer} | {ALL: frozenset(Layer)}


@dataclass
class Outcome:
    """Each incident's final state, and when it was first told as its final kind."""

    incidents: dict[str, Incident] = field(default_factory=dict)
    told_at: dict[str, int] = field(default_factory=dict)

    def between(self, src_ip: str | None, dest_ip: str | None) -> list[Incident]:
        """None stands for any address."""
        return [
            incident
            for incident in self.incidents.values()
            if src_ip in (None, incident.src_ip) and dest_ip in (None, incident.dest_ip)
        ]


class _SharedScorer(Scorer):
    _latest: tuple[np.ndarray, Verdicts] | None = None

    def score(self, values: np.ndarray) -> Verdicts:
        if self._latest is None or self._latest[0] is not values:
            self._latest = values, super().score(values)
        return self._latest[1]


def run_layers(bundle: Bundle, home: Networks, batches: Iterable[FeatureBatch]) -> dict[str, Outcome]:
    scorer = _SharedScorer(bundle)
    detectors = {name: Detector(bundle, DetectorSettings(layers=layers)) for name, layers in SETUPS.items()}
    outcomes = {name: Outcome() for name in SETUPS}
    for detector in detectors.values():
        detector.scorer = scorer
    for batch in batches:
        for name, detector in detectors.items():
            detection, outcome = detector.process("benchmark", home, batch), outcomes[name]
            for incident, second in zip(detection.incidents, detection.told_at, strict=True):
                earlier = outcome.incidents.get(incident.id)
                if earlier is None or earlier.kind != incident.kind:
                    outcome.told_at[incident.id] = second
                outcome.incidents[incident.id] = incident
    return outcomes
