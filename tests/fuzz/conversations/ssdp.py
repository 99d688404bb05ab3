from redshank.synthetic.conversations import datagrams
from tests.lan_messages import SSDP_GROUP, ssdp
from tests.sensors.builders import CAMERA, HUB, T0


def packets():
    search = ssdp("M-SEARCH * HTTP/1.1", MAN='"ssdp:discover"', ST="ssdp:all")
    notify = ssdp("NOTIFY * HTTP/1.1", USN="uuid:1", SERVER="Linux/4.9, UPnP/1.0, Camera/2.1 (C200) uuid:1")
    answer = ssdp("HTTP/1.1 200 OK", Server="Linux UPnP/1.1 " + "Hub " * 30)
    return [
        *datagrams(T0, CAMERA, 1900, SSDP_GROUP, 1900, notify),
        *datagrams(T0 + 1, HUB, 1900, CAMERA, 40_000, answer),
        *datagrams(T0 + 2, CAMERA, 40_001, HUB, 1900, search, answer),
    ]
