"""How weak signs of a device's type and brand are weighed, and what the reason admits."""

import pytest

from detector.devices.makers import brand_of
from detector.devices.types import guess_type
from redshank.synthetic.conversations import datagrams
from redshank.synthetic.payloads import dns_query, dns_reply
from simulation.metering import metered
from tests.detector.builders import CLOUD, GATEWAY, LAPTOP, START, call
from tests.detector.test_device_list import AXIS, fetch, listed

STUN, UPLOAD = ("uses", "udp/3478"), ("role", "has uploaded 80 MB within hours")
BROWSING = [("calls", f"www.site{n}.com") for n in range(30)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eu-petcam2.acme.com", "camera"),
        ("mqtt.smartplug.acme.co.uk", "smart plug"),
        ("acme-bulb-prod.azure-devices.net", "light"),
        ("fw.doorlock.acme.io", "lock"),
        ("plugins.acme.com", "unknown"),
        ("clock.acme.com", "unknown"),
        ("ntp0.cam.ac.uk", "unknown"),
        ("api.acme.camera", "unknown"),
        ("printer.lan", "unknown"),
        ("camera1.fritz.box", "unknown"),
    ],
)
def test_words_in_a_public_name(name, expected):
    assert guess_type([("calls", name)]).type == expected


def test_a_name_counts_once():
    assert guess_type([("calls", "camera.reolink.com")]).reason.endswith("This is likely.")


def test_the_sites_of_a_browser_say_nothing_of_it():
    visits = [("calls", "camera.acme.com"), ("calls", "account.ring.com")]
    assert guess_type(visits).type == "camera"
    assert guess_type(visits + BROWSING).type == "unknown"
    assert guess_type([("calls", "api.roku.com"), *visits, *BROWSING]).type == "television"


@pytest.mark.parametrize(("server", "expected"), [(CLOUD, "camera"), (AXIS, "unknown")])
def test_the_name_of_a_neighbour_says_nothing_of_its_caller(server, expected):
    name = "camera3.acme.com"
    lookup = datagrams(START, LAPTOP, 40_000, GATEWAY, 53, dns_query(name), dns_reply(name, server))
    assert listed(lookup + call(START + 1, LAPTOP, server))[LAPTOP.ip].type == expected


def test_a_heavy_upload_is_a_sign():
    batch = metered(fetch(START, LAPTOP, b"video.acme.com"))
    assert listed(batch)[LAPTOP.ip].type == "unknown"
    batch.flows["sbytes"] = batch.flows["src_payload"] = 80_000_000
    assert "It has uploaded 80 MB within hours" in listed(batch)[LAPTOP.ip].type_reason


def test_the_habits_of_a_video_call_only_support_another_sign():
    hint = ("calls", "video.acme.com")
    assert [guess_type(each).type for each in ([STUN, UPLOAD], [hint], [hint, STUN], [hint, UPLOAD])] == [
        "unknown",
        "unknown",
        "camera",
        "camera",
    ]


def test_a_claim_to_be_windows_is_checked_against_its_dhcp_options():
    claim = [("says", "MSFT 5.0"), ("maker", "Tenda Technology Co.,Ltd.")]
    assert guess_type([*claim, ("dhcp_options", "1,3,6,15,31,33,43,44")]).type == "computer"
    assert guess_type([*claim, ("dhcp_options", "1,3,6,15,33,131")]).type == "router"


@pytest.mark.parametrize(
    ("evidence", "ending"),
    [
        ([("name", "ipcam")], "This is nearly sure."),
        ([("calls", "eu.petcam.acme.com")], 'a name with "petcam" in it. This is likely.'),
        ([("maker", "Sonos, Inc.")], "This is a weak guess."),
        ([("name", "ipcam"), ("maker", "Sonos, Inc.")], "there are also signs of: speaker."),
        ([("maker", "Apple, Inc.")], "There are only hints of: phone."),
    ],
)
def test_the_reason_says_how_sure_it_is(evidence, ending):
    assert guess_type(evidence).reason.endswith(ending)


@pytest.mark.parametrize(
    ("called", "brand"),
    [
        (["0.sonos.pool.ntp.org"], "Sonos"),
        (["0.europe.pool.ntp.org", "a1.iot.eu-west-1.amazonaws.com", "a2.tuyaus.com"], None),
        (["time.nist.gov", "api.acme.co.uk", "fw.acme.co.uk"], "acme.co.uk"),
        (["api.acme.com", "api.other.com"], None),
        (["api.acme.com", "broker.lan"], None),
    ],
)
def test_a_brand_from_a_time_zone_or_the_only_cloud(called, brand):
    assert brand_of("Espressif Inc.", called) == brand
