import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote, unquote

import numpy as np
from pydantic import Field

from detector.context.flows import Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who
from detector.engine.distinct import DistinctCount
from detector.engine.history import History
from detector.flow_layout import DAY, HOUR
from detector.incidents.case import Case
from detector.operator_files import Reader
from detector.policy.calls import as_begun, calls_of
from detector.policy.matcher import Breaches, Matcher
from detector.policy.mud import HOW_TO_STATE, read_profile, split_devices
from detector.policy.policy_file import MAX_RULES, read_policy
from detector.policy.rules import OPERATIONS, PolicyFile, Profile
from detector.policy.ties import MAX_PROFILES, ProfileIndex, Ties
from redshank_core.errors import InputError
from redshank_core.flows import Missing
from redshank_core.incident import Kind, Outcome, Severity
from redshank_core.phrases import count

# The bitmaps grow with these times the rules.
MAX_RANGES = 50_000
# Of outsiders whose addresses may be forged, so many get an incident each.
_SEPARATE_UNPROVEN = 2


class Rulebook:
    """All policies and profiles together."""

    def __init__(self, files: list[PolicyFile | Profile]) -> None:
        rules = [rule for each in files if isinstance(each, PolicyFile) for rule in each.rules]
        profiles = [each for each in files if isinstance(each, Profile)]
        for number, limit, what in (
            (len(rules), MAX_RULES, "rules"),
            (sum(len(each.senders + each.receivers) for each in rules), MAX_RANGES, "ranges in from and to"),
            (len(profiles), MAX_PROFILES, "MUD profiles"),
        ):
            if number > limit:
                raise InputError(
                    f"{files[-1].path}: {number:,} {what} in all are over the limit of {limit:,}"
                )
        self.matcher, self.index = Matcher(rules, profiles), ProfileIndex(profiles)
        # A case keeps its rule's name, as a text without spaces, and so outlasts the rule.
        names = [quote(rule.name).encode() for rule in self.matcher.rules]
        self.names = np.array(names)
        self.keys = np.frombuffer(b"".join(hashlib.sha256(name).digest()[:8] for name in names), np.int64)


class Policy(Detection):
    """A flow breaks one of the operator's rules, or the MUD profile of its device.

    It runs when `policy` or `mud` names a file, and judges from the first flow on.
    """

    name, kind = "policy", Kind.POLICY
    rules = ("operator_rule", "mud_profile")
    readers: ClassVar = {"policy": read_policy, "mud": read_profile}
    idle = HOUR

    class Settings(Detection.Settings):
        separate_senders: int = Field(
            10, ge=1, le=100, description="So many senders that break one rule get an incident each."
        )
        spare_domains: int = Field(
            10,
            ge=0,
            le=100,
            description="A host that calls so many more domains in a day than a MUD profile has is a "
            "computer, and is tied to a profile only where that is stated.",
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.ties = Ties()
        self.senders, self.separate = DistinctCount(self.idle), History(30 * DAY)
        self._lacking = Counter[Missing]()

    @classmethod
    def file_of(cls, key: str, setting: Path) -> tuple[Path, Reader]:
        path, devices = split_devices(setting) if key == "mud" else (setting, ())
        return path, partial(read_profile, devices=devices) if devices else cls.readers[key]

    @classmethod
    def combine(cls, contents: list[Any]) -> Rulebook:
        return Rulebook(contents)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        assert self.files
        book: Rulebook = self.files.current
        if not (flows := as_begun(flows)):
            return
        for group in book.matcher.facts:
            self._lacking[group] += int(np.count_nonzero(flows.lacks(group)))
        calls = calls_of(flows, with_names=Missing.NAMES in book.matcher.facts)
        if book.index.profiles:
            calls = self.ties.tie(book.index, calls, flows, self.settings.spare_domains)
        if len((found := book.matcher.breaches(calls)).call):
            # Several questions of one record may break one rule.
            rows = calls.row[found.call]
            _, once = np.unique(rows * len(book.keys) + found.rule, return_index=True)
            yield from self._found(flows.take(rows[once]), found.take(once), book)

    def _found(self, flows: Flows, found: Breaches, book: Rulebook) -> Iterator[Findings]:
        rule = book.keys[found.rule]
        # The internet's noise, or a mistaken rule, must not bury a neighbour's breach or open hundreds.
        crowd = np.where(flows.sender_home, 2, flows.proven)
        level = self.senders.add(flows, by=(rule, crowd), item=flows.sender).level
        among_first = level <= np.where(crowd, self.settings.separate_senders, _SEPARATE_UNPROVEN)
        separate = among_first | self.separate.add(flows, by=(rule, flows.sender), where=among_first).seen
        notes = {
            "broken": book.names[found.rule],
            "broken_key": rule >> 16,
            "gravity": book.matcher.severities[found.rule],
            "wrong_hour": found.off_hours,
            "reached": flows.talk | (flows.icmp & flows.answered),
            **{f"did_{name}": found.operations & bit != 0 for name, bit in OPERATIONS.items()},
        }
        party = np.where(separate, flows.sender, crowd)
        of_profile = book.matcher.is_profile[found.rule]
        for name, chosen in zip(self.rules, (~of_profile, of_profile), strict=True):
            own = {note: values[chosen] for note, values in notes.items()}
            yield self.found(flows.where(chosen), by=(rule[chosen], party[chosen]), rule=name, **own)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, series=(flow.broken_key, flow.sender))

    def describe(self, case: Case, who: Who) -> Description:
        reached = case.share("reached") > 0
        event = f"{who.sender} {'reached' if reached else 'tried to reach'} {who.receiver}{_service(case)}"
        if done := [name for name in OPERATIONS if case.share(f"did_{name}")]:
            event += f" with {' and '.join(done)} operations"
        if case.share("wrong_hour") == 1:
            event += " outside the allowed hours"
        name = unquote(case.text("broken"))
        if case.rule == "mud_profile":
            breach = (
                f"the MUD profile {name} does not allow: check the device, and that the profile is its own"
            )
        else:
            breach = f'breaks the rule "{name}": find out why, or allow it in the policy'
        return Description(
            f"{event}, which {breach}.",
            list(Severity)[int(case.most("gravity"))],
            {"conversations": case.conversations},
            confidence=0.95,
            outcome=Outcome.SUCCEEDED if reached else Outcome.ATTEMPTED,
        )

    def warnings(self) -> Iterator[str]:
        for group, number in (+self._lacking).items():
            what = str(group.name).lower()
            yield f"the source of {count(number, 'flow')} gives no {what}, so any were taken as allowed"
        for number, profile in enumerate(self.files.current.index.profiles if self.files else ()):
            if not self.ties.used >> number & 1:
                stated = profile.hosts or profile.macs
                advice = "none that you stated has a flow" if stated else HOW_TO_STATE.format(profile.path)
                yield f"{profile.path} applied to no device; {advice}"


def _service(case: Case) -> str:
    if case.port:
        return f" on {case.proto} port {case.port}" if case.proto else f" on port {case.port}"
    if len(case.ports) > 1:
        return f" on {count(case.services.count, 'port')}"
    return f" by {case.proto}" if case.proto else ""
