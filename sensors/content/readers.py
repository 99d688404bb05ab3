"""The list of protocols: which one some bytes are, and who reads it."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from redshank_core.vocabulary import Proto
from sensors.content import (
    bacnet,
    coap,
    dhcp,
    dhcpv6,
    dnp3,
    dns,
    echo,
    enip,
    ftp,
    http,
    iec104,
    modbus,
    mqtt,
    quic,
    router_discovery,
    s7,
    ssdp,
    ssh,
    telnet,
    tftp,
    tls,
)
from sensors.content.layout import Reading

# A stream's start is held for so many bytes, so that a message that comes in crumbs is still recognised.
RECOGNISED_WITHIN = 64
_LOOKUPS = (Protocol.DNS.value, Protocol.MDNS.value, Protocol.LLMNR.value, Protocol.NBNS.value)


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """Those with the surest signs come first."""
    proto = reading.packet["proto"]
    if proto == Proto.ICMP or proto == Proto.ICMP6:
        return echo.recognise(data, at, end, reading) or router_discovery.recognise(data, at, end, reading)
    if proto == Proto.TCP:
        found = _recognise_stream(data, at, end, reading)
    elif proto == Proto.UDP:
        found = _recognise_datagram(data, at, end, reading)
    else:
        return 0
    return found or _recognise_either(data, at, end, reading)


@compiled
def _recognise_stream(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return (
        tls.recognise(data, at, end, reading)
        or http.recognise(data, at, end, reading)
        or ssh.recognise(data, at, end, reading)
        or s7.recognise(data, at, end, reading)
        or mqtt.recognise(data, at, end, reading)
        or iec104.recognise(data, at, end, reading)
        or ftp.recognise(data, at, end, reading)
        or telnet.recognise(data, at, end, reading)
    )


@compiled
def _recognise_datagram(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return (
        dhcp.recognise(data, at, end, reading)
        or ssdp.recognise(data, at, end, reading)
        or quic.recognise(data, at, end, reading)
        or dhcpv6.recognise(data, at, end, reading)
        or bacnet.recognise(data, at, end, reading)
        or tftp.recognise(data, at, end, reading)
    )


@compiled
def _recognise_either(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return (
        dns.recognise(data, at, end, reading)
        or dnp3.recognise(data, at, end, reading)
        or enip.recognise(data, at, end, reading)
        or modbus.recognise(data, at, end, reading)
        or coap.recognise(data, at, end, reading)
    )


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    protocol = reading.conversation["protocol"]
    if protocol == Protocol.TLS:
        return tls.read(data, at, end, reading)
    if protocol == Protocol.QUIC:
        return quic.read(data, at, end, reading)
    if protocol == Protocol.SSH:
        return ssh.read(data, at, end, reading)
    if protocol == Protocol.HTTP or protocol == Protocol.RTSP:
        return http.read(data, at, end, reading)
    if protocol == Protocol.SSDP:
        return ssdp.read(data, at, end, reading)
    if protocol in _LOOKUPS:
        return dns.read(data, at, end, reading)
    if protocol == Protocol.DHCP:
        return dhcp.read(data, at, end, reading)
    if protocol == Protocol.DHCPV6:
        return dhcpv6.read(data, at, end, reading)
    if protocol == Protocol.ROUTER_DISCOVERY:
        return router_discovery.read(data, at, end, reading)
    if protocol == Protocol.ECHO:
        return echo.read(data, at, end, reading)
    if protocol == Protocol.TELNET:
        return telnet.read(data, at, end, reading)
    if protocol == Protocol.FTP:
        return ftp.read(data, at, end, reading)
    if protocol == Protocol.TFTP:
        return tftp.read(data, at, end, reading)
    if protocol == Protocol.MODBUS:
        return modbus.read(data, at, end, reading)
    if protocol == Protocol.S7:
        return s7.read(data, at, end, reading)
    if protocol == Protocol.DNP3:
        return dnp3.read(data, at, end, reading)
    if protocol == Protocol.IEC104:
        return iec104.read(data, at, end, reading)
    if protocol == Protocol.BACNET:
        return bacnet.read(data, at, end, reading)
    if protocol == Protocol.ENIP:
        return enip.read(data, at, end, reading)
    if protocol == Protocol.MQTT:
        return mqtt.read(data, at, end, reading)
    if protocol == Protocol.COAP:
        return coap.read(data, at, end, reading)
    return end
