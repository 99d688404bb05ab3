"""What is offered on a local network, and how devices describe themselves there, as tshark reads it."""

import subprocess

import pytest

from redshank_core.addresses import IPV4_PREFIX, format_address
from redshank_core.fact_codes import IdentitySource, Protocol
from redshank_core.flows import concat
from sensors.replay import Replay
from sensors.settings import SensorSettings
from tests.sensors.content.builders import texts
from tests.tools import tool


def ours(path, protocol):
    flows = concat([batch.flows for batch in Replay([str(path)], SensorSettings()).batches()])
    return flows[flows["protocol"] == protocol]


def theirs(path, shown, *fields):
    options = [part for field in fields for part in ("-e", field)]
    command = [tool("tshark"), "-nr", str(path), "-Y", shown, "-Tfields", "-Eoccurrence=f", *options]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert lines.strip()
    return [tuple(line.split("\t")) for line in lines.splitlines()]


def address(hi, lo):
    return format_address(hi, lo) if hi or lo else ""


def ipv4(number):
    return address(0, number and IPV4_PREFIX | int(number))


@pytest.mark.parametrize("name", ["formats/dhcp.pcap", "corpus/benign/packetlife/dhcp_inter_vlan.cap"])
def test_dhcp_offers(data, name):
    fields = (f"dhcp.option.{each}" for each in ("dhcp_server_id", "router", "domain_name_server"))
    expected = theirs(data / name, "dhcp.option.dhcp in {2, 5}", *fields)
    flows = ours(data / name, Protocol.DHCP)
    assert flows["offers"].sum() == len(expected)
    assert set(expected) == {
        (ipv4(flow["offered_server"]), ipv4(flow["offered_router"]), address(*flow["offered_resolver"]))
        for flow in flows[flows["offers"] > 0]
    }


def test_dhcp_vendor_classes(data):
    path = data / "corpus/benign/ndpi/android.pcap"
    expected = theirs(path, "dhcp.type == 1 && dhcp.option.vendor_class_id", "dhcp.option.vendor_class_id")
    assert {tuple(texts(flow, "identity")) for flow in ours(path, Protocol.DHCP)} - {()} == set(expected)


@pytest.mark.parametrize("name", ["packetlife/dhcpv6.cap", "tcpdump/dhcpv4v6-rfc5970-rfc8572.pcap"])
def test_dhcpv6_offers(data, name):
    path = data / "corpus/benign" / name
    expected = theirs(path, "dhcpv6.msgtype in {2, 7}", "dhcpv6.msgtype", "dhcpv6.dns_server")
    flows = ours(path, Protocol.DHCPV6)
    assert flows["offers"].sum() == len(expected)
    resolvers = {address(*each) for each in flows["offered_resolver"]}
    assert resolvers - {""} == {resolver for _, resolver in expected} - {""}


@pytest.mark.parametrize("name", ["formats/icmpv6.pcap", "corpus/benign/packetlife/ipv6_ndp.cap"])
def test_router_advertisements(data, name):
    expected = theirs(data / name, "icmpv6.type == 134", "icmpv6.nd.ra.router_lifetime", "icmpv6.opt.prefix")
    flows = ours(data / name, Protocol.ROUTER_DISCOVERY)
    assert flows["offers"].sum() == len(expected)
    assert {(str(flow["router_lifetime"]), address(flow["offered_prefix"], 0)) for flow in flows} == set(
        expected
    )


def test_ssdp_products(data):
    path = data / "corpus/benign/ipfixprobe/ssdp.pcap"
    servers = {server for (server,) in theirs(path, "ssdp && http.server", "http.server")}
    flows = ours(path, Protocol.SSDP)
    named = flows[flows["identity_source"] == IdentitySource.SSDP_SERVER]
    products = {texts(flow, "identity")[0] for flow in named}
    assert all(any(product in server for product in products) for server in servers)
    assert all(any(product in server for server in servers) for product in products)
