"""One segment's detections: shows each its flows, saves their state, and stops a plug-in that fails."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

import numpy as np

from detector.catalogue import Catalogue, failure
from detector.context.flows import Flows
from detector.detection import Description, Detection, Findings, Grouping, Who
from detector.engine.counter import Counter, counters_of
from detector.incidents.case import Case
from detector.incidents.intake import Run
from detector.incidents.outcome import as_succeeded
from detector.incidents.precedence import in_order
from redshank_core.errors import InputError
from redshank_core.incident import Layer, Outcome, Severity
from redshank_core.phrases import count
from redshank_core.state import State

Result = TypeVar("Result")


class Roster:
    def __init__(self, catalogue: Catalogue, segment: str, layers: Collection[Layer]) -> None:
        settings, self._files = catalogue.settings(segment), catalogue.files
        # Why each plug-in that failed was switched off.
        self.failures: dict[str, str] = {}
        self._running: set[str] = set()
        self._gives_way = in_order(tuple((name, catalogue.detections[name].kind) for name in settings))
        # Also those that are off, as they may have open incidents and state to keep.
        made = {
            name: self._guard(name, catalogue.detections[name], settings[name]) for name in self._gives_way
        }
        self.detections = {name: detection for name, detection in made.items() if detection is not None}
        for name, files in catalogue.operator_files.sets.items():
            if name in self.detections:
                self.detections[name].files = files
        self._running = {
            name
            for name, each in self.detections.items()
            if settings[name].enabled and each.layer in layers and (each.files or not each.readers)
        }

    def is_running(self, name: str) -> bool:
        return name in self._running

    def observe(self, flows: Flows) -> Iterator[tuple[Detection, Findings]]:
        found: dict[str, list[np.ndarray]] = {}
        shown: dict[tuple[str, ...], Flows] = {(): flows}
        spoken = set(flows.protocol.tobytes())
        for name, detection in self.detections.items():
            protocols = detection.only_protocols
            if name not in self._running or (protocols and spoken.isdisjoint(protocols)):
                continue
            before = tuple(other for other in found if other in self._gives_way[name]) if found else ()
            if before not in shown:
                unclaimed = np.ones(len(flows), bool)
                unclaimed[np.concatenate([part for other in before for part in found[other]])] = False
                shown[before] = flows.where(unclaimed)
            own = shown[before]
            if protocols:
                own = own.where(own.read_as(*protocols))
            if not own:
                continue
            observe = _observe_plug_in if name in self._files else _observe
            for findings in self._guard(name, observe, detection, own) or ():
                found.setdefault(name, []).append(findings.flows.position)
                yield detection, findings

    def group(self, detection: Detection, run: Run) -> Grouping:
        grouping = self._guard(detection.name, _checked, Grouping, detection.group, run.flow)
        return grouping or Grouping(Detection.hold, Detection.idle)

    def type_of(self, case: Case) -> type[Detection]:
        return type(self.detections[case.detection]) if case.detection in self.detections else Detection

    def describe(self, case: Case, who: Who) -> Description:
        detection, name = self.detections.get(case.detection), case.detection
        description = detection and self._guard(name, _describe, detection, case, who)
        found = f"The detection {name} found {count(case.flows, 'flow')} from {who.sender} to {who.receiver}"
        return description or Description(f"{found}, and no longer runs: look at them.", Severity.MEDIUM)

    def warnings(self) -> Iterator[str]:
        for name in sorted(self._running):
            yield from self._guard(name, lambda each: list(each.warnings()), self.detections[name]) or ()

    def counters(self) -> Iterator[Counter]:
        return (counter for each in self.detections.values() for _, counter in counters_of(each))

    def snapshot(self, now: int, *, learnt_only: bool) -> State:
        return {
            name: {
                "version": detection.version,
                "counters": {
                    attribute: saved
                    for attribute, counter in counters_of(detection)
                    if (counter.lasting or not learnt_only) and (saved := counter.table.snapshot(now))
                },
            }
            for name, detection in self.detections.items()
        }

    def restore(self, state: State) -> None:
        """A detection that is new or has changed starts fresh, and costs the others nothing."""
        for name, saved in state.items():
            detection = self.detections.get(name)
            if detection is None or saved["version"] != detection.version:
                continue
            for attribute, counter in counters_of(detection):
                try:
                    if attribute in saved["counters"]:
                        counter.table.restore(saved["counters"][attribute])
                except InputError:
                    if name not in self._files:
                        raise

    def _guard(self, name: str, action: Callable[..., Result], *arguments: Any) -> Result | None:
        if name not in self._files:
            return action(*arguments)
        try:
            return action(*arguments)
        except (Exception, SystemExit) as error:
            path = self._files[name]
            self._running.discard(name)
            self.failures.setdefault(
                name, f"the detection {name} of {path} was switched off: {failure(error, path)}"
            )
            return None


def _describe(detection: Detection, case: Case, who: Who) -> Description:
    description = _checked(Description, detection.describe, case, who)
    # A script or a client with an outdated password is let in sooner or later.
    if case.proof and description.outcome is not Outcome.SUCCEEDED and not detection.lookalike_of(case):
        return as_succeeded(description, case)
    return description


def _observe(detection: Detection, flows: Flows) -> list[Findings]:
    return [each for each in detection.observe(flows) if len(each.flows)]


def _observe_plug_in(detection: Detection, flows: Flows) -> list[Findings]:
    """It gets a copy, so that it cannot change what the others see, and its findings are checked."""
    returned = detection.observe(flows.changed()) or ()
    found = [returned] if isinstance(returned, Findings) else list(returned)
    for each in found:
        if not isinstance(each, Findings):
            raise TypeError("observe() must yield what self.found() returns")
        rows = flows.position.searchsorted(each.flows.position).clip(max=len(flows) - 1)
        same = (flows.position[rows] == each.flows.position) & (flows.second[rows] == each.flows.second)
        if not same.all() or (np.diff(rows) < 0).any():
            raise ValueError("the flows that were found must be of this batch, and in their order")
    return [each for each in found if len(each.flows)]


def _checked(kind: type[Result], method: Callable[..., object], *arguments: object) -> Result:
    result = method(*arguments)
    if not isinstance(result, kind):
        raise TypeError(f"{method.__name__}() must return a {kind.__name__}")
    return result
