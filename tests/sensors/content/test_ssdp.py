import pytest

from redshank.synthetic.conversations import datagrams
from redshank_core.fact_codes import IdentitySource, Protocol
from tests.lan_messages import SSDP_GROUP, ssdp
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import one_inspected, texts


@pytest.mark.parametrize(
    ("server", "product"),
    [
        ("Linux UPnP/1.0 Speaker/70.3 (S12)", "Speaker/70.3 (S12)"),
        ("Linux/3.14, UPnP/1.0, Portable SDK/1.6", "Portable SDK/1.6"),
        ("Bridge/2 UPnP/1.1", "Bridge/2 UPnP/1.1"),
        ("OS/1 UPnP/1.0 Camera/2 uuid:secret", "Camera/2"),
        ("OS/1 UPnP/1.0 " + "x" * 100, "x" * 48),
    ],
)
def test_an_announcement_tells_the_product_alone(server, product):
    message = ssdp("NOTIFY * HTTP/1.1", LOCATION="http://h/secret.xml", Server=server, USN="uuid:secret")
    flow = one_inspected(datagrams(T0, CAMERA, 1900, SSDP_GROUP, 1900, message))
    assert (flow["protocol"], flow["identity_source"]) == (Protocol.SSDP, IdentitySource.SSDP_SERVER)
    assert texts(flow, "identity") == [product]
    assert b"secret" not in flow.tobytes()


def test_an_answer_describes_its_sender_and_never_the_asker():
    search, answer = ssdp("M-SEARCH * HTTP/1.1", ST="ssdp:all"), ssdp("HTTP/1.1 200 OK", SERVER="Hub/1")
    alone = one_inspected(datagrams(T0, HUB, 1900, CAMERA, 40_000, answer))
    assert (alone["sport"], texts(alone, "identity")) == (1900, ["Hub/1"])
    asked = one_inspected(datagrams(T0, CAMERA, 40_000, HUB, 1900, search, answer))
    assert (asked["protocol"], asked["identity_source"]) == (Protocol.SSDP, IdentitySource.NONE)


def test_an_empty_header_does_not_take_the_next_line():
    message = ssdp("NOTIFY * HTTP/1.1", SERVER="", USN="secret")
    assert one_inspected(datagrams(T0, CAMERA, 1900, SSDP_GROUP, 1900, message))["identity_source"] == 0
