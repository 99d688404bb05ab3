"""What a detection is. Ours and a user's plug-in are written against this alone."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property, wraps
from pathlib import Path
from typing import Any, ClassVar, TypeVar, overload

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.engine.counter import By, column, keys_of
from detector.engine.trail import Earlier
from detector.flow_layout import DAY, MINUTE, Shape
from detector.incidents.case import Case
from detector.operator_files import FileSet, Reader
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Layer, Observation, Outcome, Severity, Technique
from redshank_core.settings import Section

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Findings:
    """Flows that a detection found. Those with the same key are one case."""

    flows: Flows
    keys: np.ndarray
    rule: str
    since: np.ndarray
    earlier: Earlier | None
    notes: dict[str, np.ndarray]


@dataclass(frozen=True)
class Grouping:
    """How a new case is told, and which others it belongs with. Keys are of one detection."""

    # Seconds that it waits for a better explanation before it is told, and of silence before it closes.
    hold: int
    idle: int
    # It joins the open case that has this key, or that joined it within the last hours.
    shared: Hashable = None
    # Of one attack again and again, or of many at once that differ in one party, the third holds the rest.
    series: Hashable = None
    wave: Hashable = None
    # In place of the detection's own.
    kind: Kind | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.hold, int) and isinstance(self.idle, int) and self.hold >= 0 < self.idle):
            raise ValueError("hold and idle are whole seconds")


class Party(Enum):
    SENDER = auto()
    RECEIVER = auto()


class Restraint(Enum):
    """Why an address must not be blocked."""

    INSIDE = auto()
    FORGED = auto()
    SHARED = auto()


# Each address on a side of a case, the busiest first, with what speaks against blocking it.
Restraints = Callable[[Party], list[tuple[str, Restraint | None]]]


@dataclass(frozen=True)
class Who:
    """The two sides as phrases for a sentence. `ours` says that the sender is a device of ours.

    Advice to act on a party goes through `contain` or `block`, so that it agrees with the blocklist.
    """

    sender: str
    receiver: str
    ours: bool
    # The sender is who it seems to be.
    verified: bool
    restraints: Restraints

    def contain(self, advice: str) -> str:
        """`advice` is to act on the sender, such as "isolate it"."""
        return advice if self.verified else "trace the sender to its switch port (its address may be forged)"

    def block(self, party: Party, otherwise: str) -> str:
        """The advice to block its address, if the blocklist may hold that."""
        restraints = [restraint for _, restraint in self.restraints(party)]
        if set(restraints) == {Restraint.SHARED}:
            return f"{otherwise} (your devices rely on that address for other things)"
        if any(restraints) or not restraints:
            return otherwise
        return "block that address" if len(restraints) == 1 else "block those addresses"

    @property
    def attack_severity(self) -> Severity:
        return Severity.CRITICAL if self.ours else Severity.HIGH


@dataclass(frozen=True)
class Description:
    """`summary` is one sentence: what happened, and what to do. A measure is a value, or it and the usual."""

    summary: str
    severity: Severity
    measures: Mapping[str, Any] = field(default_factory=dict)
    technique: Technique | None = None
    # By default it follows from the severity.
    confidence: float | None = None
    # False where the case's services are its senders' ports.
    names_port: bool = True
    outcome: Outcome | None = None
    # The hostile side, for the blocklist: by default the sender of a scan, a flood, guessing or an exploit.
    # Unless it is `sure`, and more than low, an operator must confirm the incident first.
    culprit: Party | None = None
    sure: bool = True

    def __post_init__(self) -> None:
        """A plug-in's mistake shows here, where it costs nothing but that plug-in."""
        sound = (
            isinstance(self.summary, str)
            and bool(self.summary.encode())
            and isinstance(self.severity, Severity)
            and isinstance(self.culprit, Party | None)
            and 0 <= (self.confidence or 0) <= 1
        )
        numbers = [number or 0 for each in self.observations for number in (each.observed, each.usual)]
        if not (sound and isinstance(self.technique, Technique | None) and all(map(math.isfinite, numbers))):
            raise ValueError(
                "a description needs a sentence, a Severity, finite measures and a confidence up to 1"
            )

    @cached_property
    def observations(self) -> tuple[Observation, ...]:
        pairs = {
            name: each if isinstance(each, tuple) else (each, None) for name, each in self.measures.items()
        }
        return tuple(
            Observation(name=name, observed=round(observed, 3), usual=usual and round(usual, 3))
            for name, (observed, usual) in pairs.items()
        )


class Detection:
    """The first paragraph of a subclass's docstring says what it looks for. Each segment has an instance.

    Its state is the counters among its attributes. They are saved under its name and version.
    """

    name: ClassVar[str]
    kind: ClassVar[Kind]
    # Raise it when the meaning of a counter changes: the detection then starts fresh.
    version: ClassVar[int] = 1
    layer: ClassVar[Layer] = Layer.WINDOWS
    # The values of `evidence.rule`, if it has others than its name.
    rules: ClassVar[tuple[str, ...]] = ()
    hold: ClassVar[int] = 1
    idle: ClassVar[int] = 20 * MINUTE
    # Its senders are MACs, and the directory has their addresses.
    by_mac: ClassVar[bool] = False
    # If any are given, it is shown only the flows that were read as one of these, and costs nothing without.
    only_protocols: ClassVar[tuple[Protocol, ...]] = ()
    # The `[detector]` settings that name its files, and what reads one: see `detector.operator_files`.
    readers: ClassVar[Mapping[str, Reader]] = {}
    # What was read is `files.current`. None if no file is named, when it may still have to describe a case.
    files: FileSet | None = None

    class Settings(Section):
        enabled: bool = Field(True, description="Whether it runs.")

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @classmethod
    def file_of(cls, key: str, setting: Path) -> tuple[Path, Reader]:
        """The file that one value of a setting in `readers` names, and what reads it."""
        return setting, cls.readers[key]

    @classmethod
    def combine(cls, contents: list[Any]) -> Any:
        """Makes `files.current` of what its readers returned, in the order of `readers` and the settings."""
        return tuple(contents)

    def observe(self, flows: Flows) -> Iterable[Findings]:
        """Called with each batch. Yield `self.found(...)` for the flows that are part of an incident."""
        raise NotImplementedError

    def describe(self, case: Case, who: Who) -> Description:
        raise NotImplementedError

    def warnings(self) -> Iterable[str]:
        """What it could not judge. `scan` says so at its end, and the services log it."""
        return ()

    def group(self, flow: Flow) -> Grouping:
        """Called with the first flow of a case, which has the notes of its findings too."""
        return Grouping(self.hold, self.idle)

    def found(
        self,
        flows: Flows,
        *,
        by: By,
        rule: str | None = None,
        since: np.ndarray | None = None,
        earlier: Earlier | None = None,
        **notes: Any,
    ) -> Findings:
        """`since` is when the behaviour began: what the device has learnt from then on is taken back.

        A case keeps the share of its flows for which a note is true, a note's largest number, or the first
        few texts of a note of bytes. The note `name` is the incident's `dest_name`, in place of the server's.
        """
        if rule is not None and rule not in self.rules:
            raise ValueError(f"{rule!r} is not among the rules of {self.name}")
        keys, size = keys_of(by), len(flows)
        if any(
            np.shape(each) != (size,) or each.dtype.kind not in "biufS" for each in (keys, *notes.values())
        ):
            raise ValueError("a key or a note must have one value for each flow that was found")
        if not isinstance(earlier, Earlier | None):
            raise TypeError("`earlier` must come from detector.engine.trail")
        began = column(flows.at if since is None else since, size, np.float64)
        return Findings(flows.having(**notes), keys, rule or self.name, began, earlier, notes)

    def lookalike_of(self, case: Case) -> str | None:
        """What harmless thing the case may be instead, if any sends the same packets."""
        return next((method.may_be for method in self.marked("may_be").values() if method(self, case)), None)

    @classmethod
    @cache
    def marked(cls, mark: str) -> dict[str, Any]:
        """Its exceptions have the mark `counts`, and its lookalikes `may_be`."""
        members = (each for parent in cls.__mro__[::-1] for each in vars(parent).items())
        return {name: value for name, value in members if inspect.isfunction(value) and hasattr(value, mark)}


class Change(Detection):
    """A departure from a device's baseline. Devices that make the same change together share a case."""

    layer = Layer.BASELINES
    # Long enough for an attack that began this way to show itself.
    hold = 2 * MINUTE
    # More than a week, so that a weekly job stays one incident.
    idle = 8 * DAY

    def hold_for(self, flow: Flow) -> int:
        """An empty attempt may yet turn out to be the first probe of a slow scan."""
        return 20 * MINUTE if flow.payload == 0 or flow.shape == Shape.DATAGRAM else self.hold

    def change(
        self, case: Case, event: str, advice: str, severity: Severity = Severity.MEDIUM, **more: Any
    ) -> Description:
        """Weighs the notes `routine` and `off_hours`."""
        # So many devices that change together have usually been told to by their maker.
        if case.senders.count >= 5 and severity is not Severity.HIGH:
            advice = "check for a firmware roll-out or a scheduled job"
        if case.share("off_hours") and case.senders.count == 1:
            event += ", at an hour when it is otherwise silent"
        elif case.share("routine") == 1:
            severity = Severity.LOW
        return Description(f"{event}: {advice}.", severity, **more)


def lookalike(may_be: str) -> Callable[[Method], Method]:
    """Marks a method that says whether a case may be this harmless thing. Its docstring says when."""

    def mark(method: Method) -> Method:
        vars(method)["may_be"] = may_be
        return method

    return mark


@overload
def exception(method: Method, /) -> Method: ...
@overload
def exception(*shapes: Shape, counts: float = 0.0) -> Callable[[Method], Method]: ...
def exception(*shapes: Any, counts: float = 0.0) -> Any:
    """Marks a method that picks out harmless flows, of these shapes if any are given. Its docstring says why.

    Pass it to `Flows.unless`, or to `Flows.weights` if what it picks still `counts` a little.
    """
    if len(shapes) == 1 and callable(shapes[0]):
        return exception()(shapes[0])

    def mark(method: Callable[[Any, Flows], Column]) -> Any:
        @wraps(method)
        def excuse(detection: Detection, flows: Flows) -> Column:
            return method(detection, flows) & flows.has_shape(*shapes) if shapes else method(detection, flows)

        vars(excuse).update(shapes=shapes, counts=counts)
        return excuse

    return mark
