from unittest.mock import Mock

from redshank_core.feedback import marking
from redshank_core.kafka.alerts import Cause
from tests.redshank_core.feedback.builders import incident, mark


def test_marking_again_after_the_flows_have_expired_keeps_the_examples(monkeypatch):
    log = [
        mark(incident(), True, examples=[[1] * 42]),
        mark(incident(id="b2"), True, examples=[[2] * 42] * 2),
    ]
    monkeypatch.setattr(marking, "read_feedback", lambda _: log)
    cluster = Mock(partitions=lambda _: 1, ends=lambda *_: {0: 9}, reader=lambda _: Mock(read=lambda *_: []))
    again = marking.mark_incident(cluster, incident(), [Cause(0, 5)], attack=True, by="ada", category="dos")
    assert (again.examples, again.category, again.severity) == (log[0].examples, "DoS", "high")
