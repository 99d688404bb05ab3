from redshank_core.vocabulary import Proto
from tests.lan_messages import advertisement, advertising, fragments, route
from tests.sensors.builders import CAMERA6, HUB6, T0


def packets():
    full = {"prefix": "2001:db8::", "resolver": "fd00::53", "more": route(0) + route(64)}
    return [
        advertising(T0, HUB6, **full),
        advertising(T0 + 1, HUB6, CAMERA6, lifetime=0, high=True, **full),
        advertising(T0 + 2, HUB6),
        *fragments(T0 + 3, HUB6, Proto.ICMP6, advertisement(**full), 32),
    ]
