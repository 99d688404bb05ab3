import runpy

import pytest

from redshank.commands.alerts import tail
from redshank_core.incident import Severity
from tests.conftest import ROOT
from tests.redshank.builders import incident


@pytest.fixture(autouse=True)
def escalation(monkeypatch):
    life = [("open", "medium"), ("updated", "high"), ("updated", "high"), ("closed", "high")]
    revisions = [
        incident(revision=number, status=status, severity=severity, summary=f"Revision{number}")
        for number, (status, severity) in enumerate(life, 1)
    ]
    monkeypatch.setattr("redshank.tailing.tail_incidents", lambda *_, **__: iter(revisions))


@pytest.mark.parametrize(("least", "shown"), [(Severity.LOW, [1, 2, 4]), (Severity.HIGH, [2, 4])])
def test_the_table_shows_an_escalation(least, shown, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    tail(min_severity=least)
    printed = capsys.readouterr().out
    assert [number for number in range(1, 5) if f"Revision{number}" in printed] == shown


def test_the_example_consumer_tells_of_an_escalation_once(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["consume.py"])
    runpy.run_path(ROOT / "examples" / "consume.py")
    assert capsys.readouterr().out == "hall: scan, source 192.168.1.40\n"
