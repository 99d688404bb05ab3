"""A partition's detectors: one for the current model, and one for the candidate."""

from collections.abc import Callable

import numpy as np

from detector.catalogue import Catalogue
from detector.rollout.trial_monitor import TrialMonitor
from detector.settings import DetectorSettings
from detector.stage import Detected, Detector
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.model.bundle import Bundle
from redshank_core.model.scoring import Engine
from redshank_core.model.verdicts import Verdicts
from redshank_core.rollout.messages import Order
from redshank_core.rollout.reports import Stage, Trial
from redshank_core.state import State


class ModelRouter:
    """Each has its own entropy window. A segment changes sides with its baselines and open incidents."""

    def __init__(
        self,
        settings: DetectorSettings,
        bundles: Callable[[str | None], Bundle],
        catalogue: Catalogue | None = None,
    ) -> None:
        self._settings, self._bundles, self._catalogue = settings, bundles, catalogue
        self.order: Order | None = None
        self.student_only = False
        # Without a candidate, these are one and the same.
        self._current = self._candidate = Detector(bundles(None), settings, catalogue)
        self._monitors: dict[str, TrialMonitor] = {}

    @property
    def versions(self) -> set[str]:
        """Those that decide on some segment, or would on a new one."""
        deciders = [each for each in self._detectors if each.segments] or [self.detector_of("")]
        return {each.scorer.bundle.version for each in deciders}

    def detector_of(self, segment: str) -> Detector:
        monitor = self._monitor(segment)
        return self._candidate if monitor and monitor.decides else self._current

    def trial_of(self, segment: str) -> Trial | None:
        return monitor.trial if (monitor := self._monitor(segment)) else None

    def follow(self, order: Order | None) -> None:
        before = self._detectors
        by_version = {each.scorer.bundle.version: each for each in before}

        def detector_for(version: str | None) -> Detector:
            bundle = self._bundles(version)
            if bundle.version not in by_version:
                by_version[bundle.version] = Detector(bundle, self._settings, self._catalogue)
            return by_version[bundle.version]

        self.order, self._current = order, detector_for(order.current if order else None)
        self._candidate = detector_for(order.candidate) if order and order.candidate else self._current
        self.use_student(self.student_only)
        for detector in before:
            for segment in detector.segments:
                self._hand_over(segment, detector)

    def use_student(self, alone: bool) -> None:
        self.student_only = alone
        for detector in self._detectors:
            detector.scorer.engine = Engine.STUDENT if alone else Engine.CASCADE

    def process(self, segment: str, home: Networks, batch: FeatureBatch) -> Detected:
        """The batch that breaks a limit on flagged flows or errors is already the current model's."""
        monitor = self._monitor(segment)
        if not monitor or not monitor.compares or not len(batch):
            return self.detector_of(segment).process(segment, home, batch)
        self._monitors[segment], decided = monitor, self.detector_of(segment)
        ours = self._current.score(batch)
        theirs = ours if self._candidate is self._current else self._try_candidate(batch, monitor)
        if theirs is not None:
            monitor.compare(batch.flows["released"], ours, theirs)
        decided = self._hand_over(segment, decided)
        detection = decided.process(segment, home, batch, theirs if monitor.decides and theirs else ours)
        if monitor.decides:
            monitor.note_incidents(detection.incidents)
            self._hand_over(segment, decided)
        return detection

    def snapshot(self) -> State:
        return {
            "order": self.order and self.order.model_dump(mode="json"),
            "student_only": self.student_only,
            "windows": [each.snapshot_window() for each in (self._current, self._candidate)],
        }

    def restore(self, state: State) -> None:
        self.student_only = state["student_only"]
        self.follow(state["order"] and Order.model_validate(state["order"]))
        for detector, window in zip((self._current, self._candidate), state["windows"], strict=True):
            detector.restore_window(window)

    def snapshot_segment(self, name: str) -> State:
        monitor = self._monitor(name)
        return {
            "watch": monitor and monitor.model_dump(mode="json"),
            "detector": self.detector_of(name).snapshot_segment(name),
        }

    def restore_segment(self, name: str, state: State) -> None:
        if state["watch"]:
            self._monitors[name] = TrialMonitor.model_validate(state["watch"])
        self.detector_of(name).restore_segment(name, state["detector"])

    def drop_segment(self, name: str) -> None:
        self.detector_of(name).drop_segment(name)
        self._monitors.pop(name, None)

    @property
    def _detectors(self) -> list[Detector]:
        return list(dict.fromkeys((self._current, self._candidate)))

    def _monitor(self, segment: str) -> TrialMonitor | None:
        order, monitor = self.order, self._monitors.get(segment)
        if not (order and order.candidate and order.stage):
            return None
        if monitor and monitor.trial.serial == order.serial:
            return monitor
        passed_over = order.stage is Stage.CANARY and segment not in order.segments
        stage = Stage.SHADOW if passed_over else order.stage
        trial = Trial(serial=order.serial, candidate=order.candidate, stage=stage)
        return TrialMonitor(trial=trial, limits=order.limits)

    def _try_candidate(self, batch: FeatureBatch, monitor: TrialMonitor) -> Verdicts | None:
        try:
            verdicts = self._candidate.score(batch)
            if not np.isfinite(verdicts.probabilities).all():
                raise ValueError("a probability is not a number")
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            monitor.note_error(str(error))
            return None
        return verdicts

    def _hand_over(self, segment: str, holder: Detector) -> Detector:
        """Returns the detector that is to have the segment now."""
        heir = self.detector_of(segment)
        if heir is not holder and segment in holder.segments:
            heir.restore_segment(segment, holder.snapshot_segment(segment))
            holder.drop_segment(segment)
        return heir
