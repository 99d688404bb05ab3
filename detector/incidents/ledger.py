"""A segment's open cases: which one a finding joins, and when each is told, revised and closed."""

import heapq
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, fields

import numpy as np

from detector.context.exclusions import Exclusions
from detector.detection import Detection, Grouping
from detector.engine.tally import ENTRY, TOTALS
from detector.flow_layout import DAY, HOUR
from detector.incidents import outcome, precedence
from detector.incidents.acceptance import Acceptances, mark_of
from detector.incidents.case import Case
from detector.incidents.grouping import MAX_LINKS, Link, Links, link_name
from detector.incidents.intake import Found, Run, take_in
from detector.incidents.sequels import Sequel
from detector.incidents.stories import STORY_SECONDS, Stories, point
from detector.incidents.version_1 import former_names
from redshank_core.errors import InputError
from redshank_core.flows import SECOND, concat
from redshank_core.incident import Kind, Layer, Status
from redshank_core.state import State

# Past this many in a segment, all further cases of a rule are one.
MAX_OPEN = 512
# An incident is revised each time its age doubles, within these bounds.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 10, 6 * HOUR
# Devices that make one change within this time of each other share a case.
_TOGETHER = 6 * HOUR
# An attack that is repeated within a day is part of a series. Of a series or a wave, this many cases are
# told one by one, and the next holds all the rest.
_SERIES, _SEPARATE = DAY, 2
_LASTING = 400 * DAY
_EVERY_FLOW = 2**31
# In place of the number of flows that were told: there is other news.
_UNTOLD = -1


@dataclass(frozen=True)
class Revision:
    """It must be used before the next is asked for, as its case goes on changing."""

    case: Case
    status: Status
    second: int
    # All open cases, whose ids its own must not repeat.
    others: Iterable[Case]


class Ledger:
    """`group` asks a detection how the case that begins with a run is to be grouped."""

    def __init__(
        self,
        exclusions: Exclusions,
        group: Callable[[Detection, Run], Grouping],
        running: Callable[[str], bool],
    ) -> None:
        self._exclusions, self._group, self._running = exclusions, group, running
        self.acceptances = Acceptances()
        self.cases: dict[int, Case] = {}
        self.links = Links()
        self.stories = Stories()
        self.made = 0
        # The numbers of the latest cases that this process has closed, by their ids.
        self._told: dict[str, int] = {}
        # The second up to which reviews have been held, and a heap of the next ones.
        self.second = 0
        self._reviews: list[tuple[int, int]] = []
        # Within a batch: runs that have no case yet, and those that their case has yet to take in.
        self._unplaced: list[Run] = []
        self._waiting: dict[int, list[Run]] = defaultdict(list)
        self._seconds = np.zeros(0, np.int64)

    def take(self, found: list[Found], sequels: list[Sequel], seconds: np.ndarray) -> Iterator[Revision]:
        """A batch's findings, and the reviews that fall between its flows. `seconds` has each flow's."""
        self._seconds, self._unplaced = seconds, sorted(run for each in found for run in each.runs())
        pending = deque(sequels)
        while True:
            next_run = self._unplaced[0].rank[0] if self._unplaced else _EVERY_FLOW
            next_sequel = pending[0].position if pending else _EVERY_FLOW
            if self._reviews and self._reviews[0][0] < seconds[min(next_run, next_sequel, len(seconds) - 1)]:
                yield from self._review_next()
            elif next_sequel < next_run:
                self._follow(pending.popleft())
            elif self._unplaced:
                self._place(heapq.heappop(self._unplaced))
            else:
                break
        for number in list(self._waiting):
            self._catch_up(self.cases[number], _EVERY_FLOW)
        self.second = max(self.second, int(seconds[-1]) - 1)

    def review(self, until: int) -> Iterator[Revision]:
        """Hold the reviews that are due up to and including this second."""
        while self._reviews and self._reviews[0][0] <= until:
            yield from self._review_next()
        self.second = max(self.second, until)

    def end_input(self) -> None:
        """All cases must have closed."""
        self.links, self.stories, self.second = Links(), Stories(), 0

    def accept(self, incident_id: str, now: int) -> bool:
        case = next((case for case in self.cases.values() if case.id == incident_id), None)
        if case is None or case.accepted:
            return case is not None
        case.accepted = mark_of(incident_id)
        self._exclusions.accept(case.number, case.accepted, now)
        if case.is_change:
            self.acceptances.grant(self.links.leading_to(case.number, self.second), case.accepted)
        self._schedule(case, self.second + 1)
        return True

    def pardon(self, incident_id: str, now: int) -> None:
        """Let the devices learn what a closed incident had."""
        if incident_id in self._told:
            self._exclusions.accept(self._told[incident_id], mark_of(incident_id), now)

    def retract(self, incident_id: str, now: int) -> bool:
        mark = mark_of(incident_id)
        accepted = [case for case in self.cases.values() if case.accepted == mark]
        for case in accepted:
            case.accepted = 0
            # Unless its incident has yet to close, the next flow begins a new one.
            if not case.id:
                del self.cases[case.number]
        return any([accepted, self.acceptances.retract(mark), self._exclusions.retract(mark, now)])

    def snapshot(self, *, learnt_only: bool) -> State:
        cases = [] if learnt_only else list(self.cases.values())
        used = [case.entries[side, :count] for case in cases for side, count in enumerate(_used(case))]
        return {
            "made": self.made,
            "acceptances": self.acceptances.snapshot(),
            "second": 0 if learnt_only else self.second,
            "links": {} if learnt_only else self.links.snapshot(self.second),
            "stories": {} if learnt_only else self.stories.snapshot(),
            "cases": [{each.name: getattr(case, each.name) for each in fields(Case)} for case in cases],
            "totals": concat([case.totals for case in cases]) if cases else None,
            "entries": concat(used) if cases else None,
        }

    def restore(self, state: State) -> None:
        self.made, self.second = int(state["made"]), int(state["second"])
        self.acceptances.restore(state["acceptances"])
        self.links.restore(state["links"])
        self.stories.restore(state.get("stories", {}))
        if state["cases"] and (state["totals"].dtype, state["entries"].dtype) != (TOTALS, ENTRY):
            raise InputError("the saved detector state has incidents that this release does not know")
        taken = 0
        for number, saved in enumerate(state["cases"]):
            case = Case(**deepcopy(saved))
            case.totals = state["totals"][number : number + 1].copy()
            case.entries = np.zeros((3, max(_used(case)) + 1), ENTRY)
            for side, count in enumerate(_used(case)):
                case.entries[side, :count] = state["entries"][taken : taken + count]
                taken += count
            self.add(case)

    def add(self, case: Case) -> None:
        self.cases[case.number] = case
        self._schedule(case, case.due)

    def _schedule(self, case: Case, due: int) -> None:
        case.due = due
        heapq.heappush(self._reviews, (due, case.number))

    def _place(self, run: Run) -> None:
        second, name = int(run.seconds[0]), link_name(run.found.detection.name, "case", run.key)
        if self.acceptances.covers(name, run):
            return
        link = self.links.get(name, second)
        if link is None or link.case not in self.cases:
            link = self._link(run, name, second)
        case = self.cases[link.case]
        if case.accepted and case.is_change:
            self.acceptances.grant([name], case.accepted)
        unbroken, rest = run.split_at_silence(link.lasts)
        assert unbroken
        link.expires = max(link.expires, int(unbroken.seconds[-1]) + link.lasts)
        self._waiting[case.number].append(unbroken)
        if rest:
            heapq.heappush(self._unplaced, rest)

    def _link(self, run: Run, name: str, second: int) -> Link:
        """To the case that it grew out of, or one that it shares, or the last of its series, or a new one."""
        detection, grouping = run.found.detection, self._group(run.found.detection, run)
        shared = (
            None
            if grouping.shared is None
            else link_name(
                detection.name, "shared" if detection.layer is Layer.BASELINES else "case", grouping.shared
            )
        )
        case = self._grown(run, grouping, second) or self._linked(shared, second)
        if case is None and self.links.has_former:
            case = next(filter(None, (self._linked(each, second) for each in former_names(run))), None)
        case = case or self._join_or_open(run, grouping, second)
        if shared:
            self.links.set(shared, case.number, min(_TOGETHER, grouping.idle), second)
        return self.links.set(name, case.number, grouping.idle, second)

    def _linked(self, name: str | None, second: int) -> Case | None:
        link = self.links.get(name, second) if name else None
        return self.cases.get(link.case) if link else None

    def _grown(self, run: Run, grouping: Grouping, second: int) -> Case | None:
        detection = run.found.detection
        if detection.name not in precedence.GROWS_FROM:
            return None
        for case in self.cases.values():
            if not precedence.may_grow(case, detection.name):
                continue
            self._catch_up(case, run.rank[0])
            if precedence.grows_into(case, detection.name, run.flow, run.first_ns):
                if case.detection != detection.name:
                    case.detection, case.rule, case.kind = (
                        detection.name,
                        run.found.findings.rule,
                        detection.kind,
                    )
                    case.notes, case.grown = {}, True
                    self._schedule(case, min(case.due, second + grouping.hold))
                return case
        return None

    def _join_or_open(self, run: Run, grouping: Grouping, second: int) -> Case:
        detection, rule, full = run.found.detection, run.found.findings.rule, len(self.cases) >= MAX_OPEN
        overflow = link_name(detection.name, "overflow", rule)
        if full and (case := self._linked(overflow, second)):
            self.links.set(overflow, case.number, _LASTING, second)
            return case
        groups = {
            link_name(detection.name, role, key): lasts
            for role, key, lasts in (
                ("series", grouping.series, _SERIES),
                ("wave", grouping.wave, grouping.idle),
            )
            if key is not None
        }
        earlier = {name: self.links.get(name, second) for name in groups}
        for link in filter(None, earlier.values()):
            link.expires = second + link.lasts
            # An operator who accepted it has not seen what comes now.
            if link.count > _SEPARATE and (case := self.cases.get(link.case)) and not case.accepted:
                return case
        self.made += 1
        is_change = detection.layer is Layer.BASELINES
        due, kind = second + grouping.hold, grouping.kind or detection.kind
        case = Case(self.made, detection.name, rule, kind, is_change, second, due, grouping.idle, full)
        for name, lasts in groups.items():
            count = link.count + 1 if (link := earlier[name]) else 1  # type: ignore[assignment]
            self.links.set(name, case.number, lasts, second, count)
            case.idle = max(case.idle, lasts * (count > _SEPARATE))
        if full:
            self.links.set(overflow, case.number, _LASTING, second)
        self.add(case)
        return case

    def _catch_up(self, case: Case, position: int) -> None:
        """Have the case take in its flows that come before this place in the batch."""
        if case.number not in self._waiting:
            return
        halves = [run.split_before(position) for run in self._waiting.pop(case.number)]
        if ready := sorted((run for run, _ in halves if run), key=lambda run: run.rank[1:]):
            take_in(case, ready, self._exclusions)
        if later := [run for _, run in halves if run]:
            self._waiting[case.number] = later

    def _review_next(self) -> Iterator[Revision]:
        due, number = heapq.heappop(self._reviews)
        case = self.cases.get(number)
        if case is None or case.due != due:
            return
        self.second = max(self.second, due)
        position = int(self._seconds.searchsorted(due, "right"))
        self._catch_up(case, position)
        precedence.reconsider(case, self._running)
        # What an intruder does next may come hours later, and a closed incident cannot point to it.
        if (case.proof or case.kind in (Kind.EXPLOIT, *outcome.FOOTHOLDS)) and len(
            self.cases
        ) < MAX_OPEN // 2:
            case.idle = max(case.idle, STORY_SECONDS)
        over = case.ends <= due
        if not case.id and not case.accepted:
            if not self._is_explained(case, position):
                yield from self._revise(case, Status.OPEN, position)
            elif not precedence.may_outgrow(case):
                over = True
        if case.id and (over or case.accepted):
            yield from self._revise(case, Status.CLOSED, position)
            self._told[case.id], case.id = case.number, ""
            if len(self._told) > MAX_LINKS:
                del self._told[next(iter(self._told))]
        elif case.id and case.told_flows != case.flows:
            yield from self._revise(case, Status.UPDATED, position)
        if over:
            self._remove(case)
            self._drop_sides_of(case, position)
        else:
            pause = min(max(due - case.opened_at, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            settled = case.revision and case.told_flows != _UNTOLD
            self._schedule(case, min(due + (pause if settled else _SHORTEST_PAUSE), case.ends))

    def _is_explained(self, case: Case, position: int) -> bool:
        others = self.cases.values() if precedence.may_be_explained(case) else ()
        for attack in (each for each in others if precedence.may_explain(each, case)):
            self._catch_up(attack, position)
            if precedence.explains(attack, case):
                return True
        return False

    def _drop_sides_of(self, attack: Case, position: int) -> None:
        if not precedence.closes_early(attack):
            return
        for case in [each for each in self.cases.values() if not each.revision]:
            if precedence.may_explain(attack, case):
                self._catch_up(case, position)
                if precedence.explains(attack, case):
                    self._remove(case)

    def _remove(self, case: Case) -> None:
        del self.cases[case.number]
        self._put_back(case)

    def _put_back(self, case: Case) -> None:
        """The flows that it has yet to take in look for a case anew."""
        for run in self._waiting.pop(case.number, ()):
            heapq.heappush(self._unplaced, run)

    def _revise(self, case: Case, status: Status, position: int) -> Iterator[Revision]:
        if case.kind in outcome.ATTEMPTS:
            for foothold in self._open(outcome.FOOTHOLDS if not case.proof else (), position):
                if proof := outcome.proof_in_case(case, foothold):
                    self._succeed(case, proof, self.second)
        story = self._relate(case, position)
        case.revision += 1
        case.told_flows = case.flows
        yield Revision(case, status, self.second, self.cases.values())
        # Only now has it an id.
        self.stories.note(case, self.second)
        for attempt in self._open(outcome.ATTEMPTS if case.kind in outcome.FOOTHOLDS else (), position):
            if proof := outcome.proof_in_case(attempt, case):
                self._succeed(attempt, proof, self.second)
                story.append(attempt)
                if attempt.id and point(case, attempt.id, attempt.kind):
                    case.told_flows = _UNTOLD
        for other in story:
            if point(other, case.id, case.kind):
                self._tell_by(other, self.second + _SHORTEST_PAUSE)

    def _relate(self, case: Case, position: int) -> list[Case]:
        """Point it to the other incidents in its story. Returns the cases of those that are still open."""
        story = []
        for entry in self.stories.beside(case, self.second):
            other, seen = self.cases.get(entry.case), entry.seen
            if other and other.id == entry.id:
                self._catch_up(other, position)
                seen = other.total("seen")
            apart = max(case.first_ns // SECOND - seen, entry.began - case.total("seen"))
            if apart <= STORY_SECONDS:
                point(case, entry.id, entry.kind)
                story += [other] if other and other.id == entry.id else []
        return story

    def _follow(self, sequel: Sequel) -> None:
        for attempt in self._open((sequel.kind,), sequel.position + 1):
            if proof := outcome.proof_in_flow(attempt, sequel):
                self._succeed(attempt, proof, sequel.second)

    def _succeed(self, attempt: Case, proof: str, second: int) -> None:
        if attempt.proof:
            return
        attempt.proof = proof
        self._tell_by(attempt, second + 1)
        # The internet's noise never ends. It goes on in a new case, or the next success would not be told.
        if attempt.kind == Kind.EXPLOIT and attempt.senders.count > 1:
            self.links.drop(attempt.number)
            self._put_back(attempt)

    def _tell_by(self, case: Case, second: int) -> None:
        """One that has not been told yet keeps its wait."""
        if case.id:
            case.told_flows = _UNTOLD
            if second < case.due:
                self._schedule(case, second)

    def _open(self, kinds: tuple[Kind, ...], position: int) -> Iterator[Case]:
        """The cases of these kinds that no operator has accepted, as of this place in the batch."""
        for case in self.cases.values() if kinds else ():
            if case.kind in kinds and not case.accepted:
                self._catch_up(case, position)
                yield case


def _used(case: Case) -> list[int]:
    return case.totals["tallies"]["used"][0].tolist()
