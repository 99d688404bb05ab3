"""What a port number suggests when the packets do not say."""

import numpy as np

from redshank_core.jit import compiled
from redshank_core.vocabulary import Proto, Service

MDNS_PORT = 5353
_TCP_PORTS = {
    Service.DNS: (53,),
    Service.HTTP: (80, 8000, 8080),
    Service.SMTP: (25, 587),
    Service.FTP: (21,),
    Service.FTP_DATA: (20,),
    Service.POP3: (110,),
    Service.SSH: (22,),
    Service.SSL: (443, 465, 993, 995, 8443, 8883),
    Service.IRC: (194, 6666, 6667, 6668, 6669),
    Service.MQTT: (1883,),
    Service.COAP: (5683,),
    Service.MODBUS: (502,),
    Service.TELNET: (23, 2323),
    Service.RTSP: (554, 8554),
}
_UDP_PORTS = {
    Service.DNS: (53,),
    Service.SNMP: (161, 162),
    Service.DHCP: (67, 68, 546, 547),
    Service.RADIUS: (1645, 1646, 1812, 1813),
    Service.COAP: (5683, 5684),
    Service.MODBUS: (502,),
    Service.SSDP: (1900,),
    Service.MDNS: (MDNS_PORT,),
    Service.NTP: (123,),
}
# Of long sessions, which a capture often joins midway: QUIC, DTLS, OpenVPN and TURN.
_UDP_SESSION_PORTS = (80, 443, 853, 1194, 3478, 4433, 5349, 5684, 8443)
_FIRST_UNPRIVILEGED = 1024
# Small TCP stacks take client ports from 1024 to 4999, so those say nothing about who serves.
_FIRST_TELLING = 5000
_FIRST_EPHEMERAL = 32768


def _by_port(ports: dict[Service, tuple[int, ...]]) -> np.ndarray:
    table = np.zeros(max(map(max, ports.values())) + 1, np.uint8)
    for service, numbers in ports.items():
        table[list(numbers)] = service
    return table


TCP_SERVICES, UDP_SERVICES = _by_port(_TCP_PORTS), _by_port(_UDP_PORTS)


@compiled
def _listed(proto: int, port: int) -> int:
    if proto == Proto.TCP and port < len(TCP_SERVICES):
        return TCP_SERVICES[port]
    return UDP_SERVICES[port] if proto == Proto.UDP and port < len(UDP_SERVICES) else 0


@compiled
def service_by_port(proto: int, sport: int, dport: int) -> int:
    """The source port counts too: a reflected reply and an active FTP transfer both come from the server."""
    by_destination = _listed(proto, dport)
    if by_destination or (proto == Proto.TCP and (sport >= _FIRST_UNPRIVILEGED or is_irc_port(sport))):
        return by_destination
    return _listed(proto, sport)


@compiled
def is_irc_port(port: int) -> bool:
    return _listed(Proto.TCP.value, port) == Service.IRC.value


@compiled
def _likelihood_of_serving(port: int) -> int:
    """A client may happen on any unprivileged port. That is likelier than IRC, which few still speak."""
    if is_irc_port(port):
        return 1
    return 3 if port < _FIRST_UNPRIVILEGED else 2 if _listed(Proto.TCP.value, port) else 0


@compiled
def sender_serves(sport: int, dport: int) -> bool:
    """For a TCP connection whose handshake was not seen."""
    sender, receiver = _likelihood_of_serving(sport), _likelihood_of_serving(dport)
    if sender or receiver:
        return sender > receiver
    return _FIRST_TELLING <= sport < _FIRST_EPHEMERAL <= dport


@compiled
def sender_serves_session(sport: int, dport: int) -> bool:
    """For UDP that both sides speak in. A lone datagram from such a port may be anything."""
    return sport in _UDP_SESSION_PORTS and dport >= _FIRST_UNPRIVILEGED and dport not in _UDP_SESSION_PORTS
