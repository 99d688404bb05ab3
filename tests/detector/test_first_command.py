import pytest

from redshank.synthetic.conversations import Connection, datagrams
from redshank_core.incident import Kind, Outcome, Severity
from simulation.metering import metered
from tests import control_messages as m
from tests.detector.builders import (
    CAMERA,
    DAY,
    HOME,
    HOUR,
    LAPTOP,
    START,
    STRANGER,
    cut,
    detect,
    final,
    joined,
    new_detector,
)
from tests.detector.controllers import PANEL, PLC, POLL, WRITE, polls, rules, told, visit

NAME, STOP, LOOK = "first_command", (m.S7_STOP, m.S7_DONE), [(m.S7_READ, m.S7_VALUES)] * 9


def test_a_newcomer_writes_beside_the_master():
    (incident,) = told(NAME, polls(PANEL, 0, 300) + visit(200, LAPTOP, WRITE) + visit(250, LAPTOP, WRITE))
    assert (incident.kind, incident.src_ip, incident.dest_ip) == (Kind.CONTROL, LAPTOP.ip, PLC.ip)
    assert (incident.evidence.rule, incident.outcome) == ("newcomer_command", Outcome.SUCCEEDED)


@pytest.mark.parametrize(("arrival", "senders"), [(3, []), (30, [LAPTOP.ip])])
def test_a_visit_within_the_master_s_first_record(arrival, senders):
    packets = (
        visit(0, PANEL, *[POLL] * 100, gap=0.2) + visit(arrival, LAPTOP, WRITE) + visit(40, LAPTOP, WRITE)
    )
    incidents = told(NAME, packets)
    assert [each.src_ip for each in incidents] == senders
    assert all(each.outcome == Outcome.SUCCEEDED and "wrote" in each.summary for each in incidents)


def test_a_refused_write_is_an_attempt():
    refused = (m.MODBUS_WRITE, m.modbus_exception(6, 1))
    (incident,) = told(NAME, polls(PANEL, 0, 300) + visit(200, LAPTOP, refused))
    assert incident.outcome == Outcome.ATTEMPTED


def test_an_outsider_stops_a_controller():
    (incident,) = told(NAME, visit(0, STRANGER, *LOOK, STOP, port=102))
    assert (incident.evidence.rule, incident.severity) == ("outside_command", Severity.CRITICAL)


def test_a_stop_without_a_look_is_told_and_an_engineer_s_is_not():
    assert rules(NAME, visit(0, LAPTOP, STOP, port=102)) == ["blind_command"]
    assert not told(NAME, visit(0, LAPTOP, *LOOK, STOP, (m.S7_DOWNLOAD, m.S7_DONE), port=102))


def test_the_only_client_may_write_and_operate():
    assert not told(
        NAME, visit(0, LAPTOP, WRITE) + visit(9, LAPTOP, (m.DNP3_OPERATE, m.DNP3_ANSWER), port=20000)
    )


def test_masters_may_write():
    assert not told(NAME, polls(PANEL, 0, 300) + polls(LAPTOP, 3, 300) + visit(200, LAPTOP, WRITE))
    assert not told(NAME, polls(PANEL, 0, 900) + polls(LAPTOP, 99, 900) + visit(800, LAPTOP, WRITE))


def test_a_peer_that_was_connected_before_may_write():
    peer = Connection(START + 100, LAPTOP, 40_000, PLC, 502).ask(m.MODBUS_WRITE).answer(m.MODBUS_WRITE)
    assert not told(NAME, polls(PANEL, 0, 300) + peer.packets)
    assert told(NAME, polls(PANEL, -HOUR, 300) + peer.packets)


def test_bacnet_peers_may_write_but_a_stranger_may_not_restart():
    def ask(time, client, service):
        request, done = m.bacnet_request(service), m.bacnet(bytes([0x20, 1, service]))
        return datagrams(START + time, client, 47808, PLC, 47808, request, done)

    site = joined(ask(time, PANEL, 12) for time in range(0, 400, 5))
    assert not told(NAME, site + ask(200, LAPTOP, 15))
    assert rules(NAME, site + ask(200, LAPTOP, 20)) == ["newcomer_command"]


def test_coap_sensors_may_report_from_outside():
    assert not told(NAME, datagrams(START, STRANGER, 40_000, PLC, 5683, m.coap(2, b"heat"), m.coap(0x44)))


def test_with_a_baseline_only_a_new_sort_of_command_is_told():
    usual = polls(PANEL, 0, 3 * DAY, HOUR) + joined(
        visit(day * DAY + 99, PANEL, POLL, WRITE) for day in range(3)
    )
    assert not told(NAME, usual)
    (incident,) = told(NAME, usual + visit(2 * DAY + 500, PANEL, (m.modbus(90, b"\1\x30\0\1"), b"")))
    assert (incident.evidence.rule, incident.severity) == ("first_command", Severity.MEDIUM)


def test_an_engineer_s_daily_write_is_told_once():
    daily = joined(visit(day * DAY + 2 * HOUR + 99, LAPTOP, WRITE) for day in range(4))
    assert len(told(NAME, polls(PANEL, 0, 4 * DAY, HOUR) + daily)) == 1


def test_batches_may_be_cut_anywhere():
    visits = visit(30, CAMERA, WRITE) + visit(205, LAPTOP, WRITE)
    batch, detector = metered(sorted(visit(0, PANEL, *[POLL] * 300, gap=0.2) + visits)), new_detector()
    parts = cut(batch, range(1, len(batch)))
    pieces = final(each for part in parts for each in detector.process("lab", HOME, part).incidents)
    assert [each.summary for each in pieces] == [each.summary for each in detect(batch)] != []
