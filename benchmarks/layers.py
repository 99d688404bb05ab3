"""Runs the detector with each layer alone and with all together, scoring each flow once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.incident import Incident, Layer
from redshank_core.model.bundle import Bundle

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


def run_layers(bundle: Bundle, home: Networks, batches: Iterable[FeatureBatch]) -> dict[str, Outcome]:
    detectors = {name: Detector(bundle, DetectorSettings(layers=layers)) for name, layers in SETUPS.items()}
    outcomes = {name: Outcome() for name in SETUPS}
    for batch in batches:
        verdicts = detectors[ALL].score(batch)
        for name, detector in detectors.items():
            detection, outcome = detector.process("benchmark", home, batch, verdicts), outcomes[name]
            for incident, second in zip(detection.incidents, detection.told_at, strict=True):
                earlier = outcome.incidents.get(incident.id)
                if earlier is None or earlier.kind != incident.kind:
                    outcome.told_at[incident.id] = second
                outcome.incidents[incident.id] = incident
    return outcomes
