import re

from tests import control_messages as m
from tests.detector.builders import LAPTOP, joined
from tests.detector.controllers import PANEL, PLC, rules, told, visit

NAME, NO_ADDRESS, NO_UNIT = "function_walk", m.modbus_exception(3, 2), m.modbus_exception(3, 11)


def test_function_codes_are_tried_one_to_a_connection():
    tries = (visit(code, LAPTOP, (m.modbus(code), m.modbus_exception(code, 1))) for code in range(44, 80))
    (incident,) = told(NAME, joined(tries))
    assert (incident.evidence.rule, incident.src_ip, incident.dest_ip) == ("function_walk", LAPTOP.ip, PLC.ip)


def test_two_dozen_functions_that_work_are_no_walk():
    assert not told(
        NAME, visit(0, LAPTOP, *((m.modbus(code), m.modbus(code, b"ok")) for code in range(44, 68)))
    )


def test_units_refuse_or_stay_silent():
    for answer in (NO_UNIT, b""):
        tries = ((m.modbus_read(unit=unit), answer) for unit in range(30))
        assert rules(NAME, visit(0, LAPTOP, *tries)) == ["unit_walk"]


def test_a_gateway_s_many_meters_are_polled_even_when_its_line_fails():
    assert not told(NAME, visit(0, PANEL, *((m.modbus_read(unit=n), m.MODBUS_VALUES) for n in range(30))))
    assert not told(NAME, visit(0, PANEL, *((m.modbus_read(unit=n % 30), NO_UNIT) for n in range(300))))


def test_registers_are_walked():
    assert rules(NAME, visit(0, LAPTOP, *((m.modbus_read(n), NO_ADDRESS) for n in range(60)))) == [
        "address_walk"
    ]


def test_a_large_count_has_its_comma():
    (incident,) = told(NAME, visit(0, LAPTOP, *((m.modbus_read(n), NO_ADDRESS) for n in range(1500))))
    assert re.search(r"tried 1,\d{3} or more", incident.summary)


def test_polling_a_few_wrong_registers_is_no_walk():
    assert not told(NAME, visit(0, PANEL, *((m.modbus_read(n % 6), NO_ADDRESS) for n in range(300))))
