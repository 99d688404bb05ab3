import tracemalloc

from redshank.incident_list import IncidentList
from tests.redshank.builders import HOSTILE, incident


def test_it_gives_each_latest_revision_unchanged_and_oldest_first():
    revised = incident("c", 1, revision=2, summary=HOSTILE + "é", confidence=0.1 + 0.2)
    listed = IncidentList([incident("b", 5), incident("c", 9), incident("a", 5), incident("d"), revised])
    listed.remove("d")
    assert list(listed) == [revised, incident("a", 5), incident("b", 5)]


def test_an_incident_takes_about_a_kilobyte():
    tracemalloc.start()
    try:
        listed = IncidentList(incident(f"n{number}", number) for number in range(500))
        assert tracemalloc.get_traced_memory()[0] < 1500 * len(listed)
    finally:
        tracemalloc.stop()
