import pytest

from detector.context.directory import Directory
from detector.context.inventory import Entry, read_inventory
from redshank_core.addresses import RADIO_LONG, RADIO_SHORT, format_mac, parse_address
from redshank_core.errors import InputError


def read(tmp_path, content):
    (tmp_path / "devices.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_inventory(tmp_path / "devices.csv")


@pytest.mark.parametrize(
    "text",
    [
        "mac,ip,name,owner,criticality\n02:00:00:00:00:ab,10.0.0.5,Pump,Zoë,high\n",
        "\ufeffMAC Address;IP;Name;Owner;Criticality\r\n02-00-00-00-00-AB;10.0.0.5;Pump;Zoë;High\r\n;;;;\r\n",
        "Plant devices\n\nowner\tnotes\tname\tmac\tip\tcriticality\n"
        'Zoë\tx\t"Pump"\t0200.0000.00ab\t 10.0.0.5 \thigh',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    inventory = read(tmp_path, text)
    assert inventory.find(0x0200_0000_00AB, None) == Entry("Pump", "Zoë", "high")
    assert inventory.find(0, parse_address("10.0.0.5")) == Entry("Pump", "Zoë", "high")
    assert inventory.find(1, parse_address("10.0.0.6")) == Entry()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,owner\nPump,Ana\n", "no header"),
        ("mac,name\n02:00:00,Pump\n", "line 2: '02:00:00' is not a MAC"),
        ("ip,name\n10.0.0.5,Pump\n10.0.0.300,Fan\n", "line 3"),
        ("ip,name\n10.0.0.5,Pump\n10.0.0.5,Fan\n", "listed twice"),
        ("ip,name\n10.0.0.5,Zoë\n".encode("cp1252"), "CSV UTF-8"),
        ("ip,name,owner\n10.0.0.5,Pump, east,Ana\n", "line 2: more cells"),
        ('ip,name\n10.0.0.5,"Pump\n10.0.0.6,Fan\n', "line 2: a quote is not closed"),
        ('ip,name\n10.0.0.5,"Pump\n10.0.0.6,"Fan"\n', "line 2: a quote is not closed"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_a_cell_may_hold_a_line_break(tmp_path):
    inventory = read(tmp_path, 'ip,name\n10.0.0.5,"Pump\nhall 2, east",,\n')
    assert inventory.find(0, parse_address("10.0.0.5")).name == "Pump hall 2, east"


def test_a_stranger_at_a_listed_devices_address_does_not_get_its_name(tmp_path):
    inventory = read(tmp_path, "mac,ip,name\n02:00:00:00:00:ab,10.0.0.5,Pump\n,10.0.0.6,Fan\n")
    assert inventory.find(1, parse_address("10.0.0.5")) == Entry()
    assert inventory.find(1, parse_address("10.0.0.6")) == Entry("Fan")


@pytest.mark.parametrize(
    ("mac", "address"),
    [(0x000D6F00_01020304, (RADIO_SHORT, 0x1A622C4D)), (0x6305B2B9A5AC, (RADIO_LONG, 0x6305B2B9A5AC))],
)
def test_a_radio_device_is_named_whatever_the_bits_of_its_address(tmp_path, mac, address):
    directory = Directory(read(tmp_path, f"mac,name\n{format_mac(mac)},Bulb\n"))
    assert directory.device(mac, address, 0).name == "Bulb"
