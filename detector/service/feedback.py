"""The feedback log, as far as one partition has applied it."""

from collections.abc import Iterator
from dataclasses import replace

from detector.rollout.router import ModelRouter
from redshank_core.feedback.suppression import Suppressor
from redshank_core.feedback.topic import FeedbackLog
from redshank_core.incident import Incident, Status
from redshank_core.kafka.alerts import alert_message
from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.replacement import is_replaced, report_replaced
from redshank_core.kafka.topics import Topic
from redshank_core.service.logs import log


class Feedback:
    """The log is kept for ever, so a place in it says all that is in force."""

    def __init__(self, actions: FeedbackLog) -> None:
        self._log = actions
        self.restore(actions.topic_id, actions.position)

    def restore(self, topic_id: str | None, offset: int) -> None:
        if self._is_elsewhere(topic_id, offset):
            self._log.read_to_end()
        if self._is_elsewhere(topic_id, offset):
            # Of a log that has been deleted. The new one is in force at once, and is due as a change.
            report_replaced(self._log.cluster.name(Topic.FEEDBACK))
            self.place = topic_id or "", offset
            self._suppressor = Suppressor(self._log.actions())
        else:
            self.place = self._log.topic_id, offset
            self._suppressor = Suppressor(self._log.actions(before=offset))

    def advance(self, topic_id: str | None, offset: int, router: ModelRouter) -> None:
        before, (former_id, former_offset) = self._accepted(), self.place
        self.restore(topic_id, offset)
        if offset < former_offset or not former_id == self.place[0] == self._log.topic_id:
            # Losing the log undoes nothing: what was accepted stays learnt.
            before = set()
        for segment, incident_id in sorted(before - self._accepted()):
            detector = router.detector_of(segment)
            if segment in detector.segments and not detector.retract(segment, incident_id):
                log.warning("nothing accepted was left to undo", segment=segment, incident=incident_id)
        for segment, incident_id in sorted(self._accepted() - before):
            detector = router.detector_of(segment)
            if segment in detector.segments and not detector.accept(segment, incident_id):
                log.warning("not accepted, as it is no longer open", segment=segment, incident=incident_id)

    def route(
        self, incident: Incident, announced: list[str], origin: str, cause: Record
    ) -> Iterator[Outgoing]:
        """`announced` has the ids that are open on the alerts topic. Each is closed there, hidden or not."""
        incident = self._suppressor.apply(incident)
        message, known = alert_message(incident, origin, cause), incident.id in announced
        closing = incident.status is Status.CLOSED
        if incident.suppressed_by:
            yield replace(message, topic=Topic.SUPPRESSED)
        if not incident.suppressed_by or (known and closing):
            yield message
        if known and closing:
            announced.remove(incident.id)
        elif not (known or closing or incident.suppressed_by):
            announced.append(incident.id)

    def _is_elsewhere(self, topic_id: str | None, offset: int) -> bool:
        return is_replaced(topic_id, {0: offset}, self._log.topic_id, {0: self._log.position})

    def _accepted(self) -> set[tuple[str, str]]:
        return {(mark.segment, mark.incident) for mark in self._suppressor.marks.values() if mark.accept}
