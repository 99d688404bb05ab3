"""The sensor's own connections to Kafka, which it would otherwise report to Kafka."""

import socket
from collections.abc import Iterable

import numpy as np

from redshank_core.addresses import parse_address
from redshank_core.vocabulary import Proto

Address = tuple[int, int]


class OwnTraffic:
    """Only from this host: what any other device sends to a broker is still seen."""

    def __init__(self, brokers: Iterable[tuple[str, int]]) -> None:
        self._first_brokers = list(brokers)
        # This host's address, the broker's, and its port. Replaced whole, as another thread reads it.
        self._routes: frozenset[tuple[Address, Address, int]] = frozenset()

    def learn(self, brokers: Iterable[tuple[str, int]]) -> None:
        """Looks names up, so it may block."""
        self._routes |= {route for broker in {*self._first_brokers, *brokers} for route in _routes(*broker)}

    def without(self, flows: np.ndarray) -> np.ndarray:
        own = np.zeros(len(flows), bool)
        for here, broker, port in self._routes if len(flows) else ():
            # A connection that was open before the capture began may have its sides swapped.
            for near, far, far_port in (("src", "dst", "dport"), ("dst", "src", "sport")):
                if (on_port := flows[far_port] == port).any():
                    own |= on_port & _is(flows, near, here) & _is(flows, far, broker)
        return flows[~(own & (flows["proto"] == Proto.TCP))] if own.any() else flows


def _is(flows: np.ndarray, side: str, address: Address) -> np.ndarray:
    return (flows[f"{side}_hi"] == address[0]) & (flows[f"{side}_lo"] == address[1])


def _routes(host: str, port: int) -> list[tuple[Address, Address, int]]:
    try:
        targets = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        return []
    routes = []
    for family, kind, _, _, target in targets:
        try:
            with socket.socket(family, kind) as probe:
                # This sends nothing; it only makes the kernel choose a source address.
                probe.connect(target)
                routes.append((parse_address(probe.getsockname()[0]), parse_address(str(target[0])), port))
        except OSError:
            continue
    return routes
