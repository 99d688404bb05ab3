from redshank.synthetic.packets import Packet, udp_frame
from tests.lan_messages import REPLY, message6, offering6, option6, relayed6, soliciting, terms6
from tests.sensors.builders import CAMERA6, HUB6, T0


def packets():
    relayed = relayed6(relayed6(message6(REPLY, terms6("fd00::53", "fd00::9") + option6(59, b"tftp://x"))))
    return [
        *(soliciting(T0 + n, CAMERA6, option6(16, b"\0\0\1\x37\0\x08MSFT 5.0")) for n in range(3)),
        *(offering6(T0 + 3 + n, HUB6, CAMERA6) for n in range(3)),
        *(Packet(T0 + 6 + n, udp_frame(HUB6, 547, CAMERA6, 547, relayed)) for n in range(3)),
    ]
