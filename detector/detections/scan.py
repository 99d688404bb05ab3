from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from detector.context import ports
from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who, exception, lookalike
from detector.engine.counter import key
from detector.engine.distinct import DistinctCount
from detector.engine.history import History
from detector.engine.trail import Trail
from detector.flow_layout import MINUTE, Shape
from detector.incidents.case import Case
from detector.incidents.phrases import about, on_service, services
from redshank_core.flows import TcpFlag
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import count, duration

# No probe needs more packets or more bytes a packet than this.
_PROBE_PACKETS, _PROBE_BYTES = 12, 200
# A poller may have as many neighbours down as up, but no more than this.
_MOST_DOWN = 48
# While a sender scans, a probe belongs to its scan if this many others share its host or its port.
_RELATED = 4
_ATTEMPTS = (Shape.TALK, Shape.SYN, Shape.STRAY, Shape.DATAGRAM, Shape.ECHO, Shape.ARP)
_FIN_ACK = int(TcpFlag.FIN | TcpFlag.ACK)


class Scan(Detection):
    """One sender tries many hosts or many ports, and its attempts lead nowhere.

    A probe is a handshake that was not completed, a stray TCP segment, a connection without data, or an
    unanswered datagram, ping or ARP request. Hosts that did serve the sender speak for it.
    """

    name, kind = "scan", Kind.SCAN

    class Settings(Detection.Settings):
        hosts: int = Field(16, ge=2, le=200, description="So many hosts on one port are a sweep.")
        ports: int = Field(16, ge=2, le=200, description="So many ports on one host are a port scan.")
        targets: int = Field(40, ge=2, le=200, description="So many of any hosts and ports are a scan.")
        within_seconds: int = Field(1800, ge=60, le=86_400, description="How long a probe counts.")
        hosts_in_ten_seconds: int = Field(
            64,
            ge=2,
            le=200,
            description="So many hosts on one TCP port are a sweep, however little each counts.",
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        window = settings.within_seconds
        self.served = DistinctCount(window)
        self.hosts, self.ports, self.targets = (DistinctCount(window) for _ in range(3))
        self.networks, self.subnets = History(window), History(window)
        self.recent_hosts, self.hosts_at_once = DistinctCount(MINUTE), DistinctCount(10)
        self.tries, self.retried = History(window, limit=16_384), DistinctCount(window)
        self.hosts_of_socket, self.peer_ports = DistinctCount(1), DistinctCount(window)
        self.leasing, self.sought, self.lookups = History(MINUTE), History(10), History(MINUTE)
        self.crafting, self.forwarded, self.scanning = History(MINUTE), History(window), History(self.idle)
        self.source_ports = History(MINUTE)
        self.trail = Trail(window)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (probes := self._probes(flows)):
            return
        probes = self._with_forwarding(probes)
        # Most failures are harmless on the face of it.
        plain = (self.answers_to_discovery, self.long_datagrams, self.traceroute, self.routers_asking)
        probes = probes.unless(
            *plain, self.addresses_in_use, self.lease_checks, self.ends_of_connections, self.keep_alives
        )
        if not probes or not (probes := self._weighed(self._with_earlier_probes(probes))):
            return
        scanner, receiver, service = probes.scanner, probes.receiver, probes.service
        on_service, target, as_host = key(scanner, service), key(receiver, service), probes.as_host
        # What a monitor or a pool of time servers adds without end counts for a minute only.
        lasting = ~(self._reached(probes) | self.time_servers(probes))

        hosts = self.hosts.add(probes, by=on_service, item=receiver, weight=as_host * lasting).level
        recent = self.recent_hosts.add(probes, by=on_service, item=receiver, weight=as_host).level
        handshakes = probes.tcp & ~probes.usual_target & lasting
        at_once = self.hosts_at_once.add(probes, by=on_service, item=receiver, weight=handshakes).level
        tried = self.ports.add(probes, by=(scanner, receiver), item=service, weight=probes.as_port).level
        as_target = np.minimum(as_host, probes.as_port) * lasting
        targets = self.targets.add(probes, by=scanner, item=target, weight=as_target)
        retried = self.retried.add(
            probes, by=scanner, item=target, weight=as_host * self.retries(probes)
        ).level

        # Hosts that served the sender raise the bar: inside up to their number, and outside by it.
        down = np.minimum(probes.served, _MOST_DOWN) * probes.receiver_home
        spare = probes.served * probes.outbound
        sweep = np.maximum(hosts - retried, recent) >= np.maximum(self.settings.hosts + spare, down)
        sweep |= (recent >= self.settings.hosts / 2) & self._is_telling(probes, recent)
        sweep |= at_once >= self.settings.hosts_in_ten_seconds
        spare = np.maximum(spare, probes.usual_peers * probes.outbound)
        mixed = (targets.level - retried >= np.maximum(self.settings.targets + spare, down)) & targets.new
        sure = sweep | mixed | (tried >= self.settings.ports)
        related = np.maximum.reduce([hosts, recent, tried, at_once]) >= _RELATED
        found = sure | (self.scanning.add(probes, by=scanner, where=sure).seen & related)

        earlier = self.trail.add(probes, by=scanner, found=found, whole=mixed)
        port = self.source_ports.add(probes, by=scanner, value=probes.sender_port, where=probes.tcp)
        one_socket = probes.tcp & port.seen & (port.value == probes.sender_port)
        if probes := probes.having(on_ports=tried > hosts, one_socket=one_socket).where(found):
            notes = self._notes(probes)
            yield self.found(probes, by=probes.scanner, since=targets.since[found], earlier=earlier, **notes)

    def _probes(self, flows: Flows) -> Flows:
        """With how many hosts have lately served each sender on that port, or on that socket of a peer."""
        offers = (flows.sender_port == 67) & (flows.port == 68)
        flows = flows.having(leasing=self.leasing.add(flows, by=flows.sender, where=offers).seen)
        flows = flows.where(flows.fresh & flows.has_shape(*_ATTEMPTS))
        reached = self._reached(flows)
        # FTP fetches each file from a new high port, and says nothing on it.
        empty = flows.opening & flows.closed & (flows.payload == 0)
        empty &= (flows.back_payload == 0) | flows.well_known
        empty &= ~(flows.outbound & flows.has_role(ports.CLOUD))
        news = flows.local & flows.mature & ~flows.usual_target & ~flows.poller
        failed = np.where(flows.talk & flows.tcp, empty, ~reached | news)
        failed &= (flows.packets <= _PROBE_PACKETS) & ((flows.packets > 0) | flows.tcp)
        # Two VLANs may use one range.
        scanner = key(flows.sender, flows.vlan * flows.sender_home)
        peering = flows.udp & flows.outbound & ~flows.well_known
        weight = (reached & flows.sender_home & ~(failed & (news | ~flows.local))) * (
            0.5 + 0.5 * (flows.talk & (flows.payload > 0))
        )
        by = (scanner, np.where(peering, flows.sender_port, flows.habit))
        served = self.served.add(flows, by=by, item=flows.receiver, weight=weight).level
        return flows.having(scanner=scanner, peering=peering, served=served).where(failed)

    def _reached(self, flows: Flows) -> Column:
        return flows.talk | (flows.answered & flows.has_shape(Shape.ECHO, Shape.ARP))

    def _with_forwarding(self, probes: Flows) -> Flows:
        """Whether each sender asks by ARP for an address that another has just sent to, or often does."""
        arp = probes.has_shape(Shape.ARP)
        sought = self.sought.add(probes, by=probes.receiver, value=probes.sender, where=probes.local & ~arp)
        forwarding = arp & (sought.value != probes.sender) & (np.abs(probes.at - sought.last) < 1)
        earlier = self.forwarded.add(probes, by=probes.scanner, where=forwarding).count
        return probes.having(for_another=forwarding | (earlier >= _RELATED))

    def _with_earlier_probes(self, probes: Flows) -> Flows:
        """What the exceptions need to know of earlier probes."""
        scanner, receiver, cloud = probes.scanner, probes.receiver, self._calls_cloud(probes)
        on_service, size = key(scanner, probes.service), probes.payload // np.maximum(probes.packets, 1)
        lookups = self.lookups.add(probes, by=scanner, value=size, where=probes.port == 53)
        subnet = (on_service, probes.receiver_hi, probes.receiver_lo >> 8)
        in_subnet = self.subnets.add(probes, by=subnet, value=receiver, where=cloud | probes.peering)
        in_network = self.networks.add(probes, by=(on_service, probes.network), value=receiver, where=cloud)
        socket = (scanner, probes.sender_port)
        peer_ports = self.peer_ports.add(probes, by=socket, item=probes.port, weight=probes.peering)
        tries = self.tries.add(probes, by=(on_service, receiver))
        return probes.having(
            varies=lookups.value != size,
            adjacent=in_subnet.first_value != receiver,
            pooled=in_network.first_value != receiver,
            peer_ports=peer_ports.level,
            tries=tries.count,
            trying=probes.at - tries.first,
        )

    def _weighed(self, probes: Flows) -> Flows:
        """With what each counts in a sweep, and in a port scan."""
        weight = probes.weights(
            *(self.resolvers, self.acks_to_clouds, self.leftovers),
            *(self.peer_to_peer, self.patient_datagrams, self.clouds_out_of_reach, self.housekeeping),
            *(self.time_servers, self.neighbours_that_answer, self.evicted_early, self.half_failures),
        )
        probes = probes.having(weight=weight).where(weight > 0)
        in_sweep = (self.usual_targets, self.pool_of_addresses, self.adjacent_addresses, self.peer_lists)
        as_port = np.where(probes.tcp | (probes.payload == 0), 1.0, probes.weight)
        as_port = np.minimum(as_port, probes.weights(self.data_to_high_ports, self.greetings_to_high_ports))
        as_host = np.minimum(probes.weight, probes.weights(*in_sweep))
        return probes.having(as_host=as_host, as_port=as_port * (probes.tcp | ~self._reached(probes)))

    def _is_telling(self, probes: Flows, recent: Column) -> Column:
        """Half as many hosts will do on the ports that worms go for, or from a tool that crafts its packets.

        A network stack gives each connection a port of its own. Such a tool sends to many hosts from one.
        """
        syn, socket = probes.has_shape(Shape.SYN), (probes.scanner, probes.sender_port)
        hosts = self.hosts_of_socket.add(
            probes, by=socket, item=probes.receiver, weight=syn & probes.outbound
        )
        crafted = hosts.level >= 3
        crafted |= self.crafting.add(probes, by=probes.scanner, where=crafted).seen
        admin = probes.has_role(ports.ADMIN) & (recent > probes.served) & ~probes.cut_short
        return syn & (probes.weight == 1) & (admin | (crafted & probes.online))

    def _notes(self, probes: Flows) -> dict[str, Any]:
        return {
            "on_ports": probes.on_ports,
            "usual_peers": probes.usual_peers * probes.mature,
            "local": probes.local,
            "outbound": probes.outbound,
            "settled": probes.mature & ~probes.varied & ~probes.poller,
            "offline": ~probes.online,
            "patient": probes.has_shape(Shape.SYN) & ((probes.packets > 1) | probes.answered),
            "peering": probes.peering & ~probes.adjacent,
            "served": probes.served,
            "tcp": probes.tcp,
            "one_socket": probes.one_socket,
            "bare_acks": probes.one_sided & ~probes.heard_back,
        }

    @exception(Shape.DATAGRAM, Shape.TALK)
    def answers_to_discovery(self, flows: Flows) -> Column:
        """Answers to a broadcast question are no probes, nor are those of DHCP, mDNS and SSDP."""
        described = flows.has_role(ports.REFLECTOR) & (flows.payload > _PROBE_BYTES * flows.packets)
        mdns = (flows.port == 5353) & (flows.sender_port == 5353)
        dhcp = (flows.sender_port == 67) | (flows.sender_port == 547)
        return flows.solicited | (flows.local & flows.udp & (flows.payload > 0) & (described | mdns | dhcp))

    @exception(Shape.DATAGRAM)
    def long_datagrams(self, flows: Flows) -> Column:
        """Only a stranger's probe of a known service, such as SIP, needs more than 400 bytes."""
        long = flows.payload > 2 * _PROBE_BYTES * flows.packets
        return long & (flows.sender_home | (flows.role == 0))

    @exception(Shape.DATAGRAM)
    def traceroute(self, flows: Flows) -> Column:
        """Traceroute counts up from UDP port 33434."""
        return flows.udp & (flows.port >= 33434) & (flows.port < 33534)

    @exception(Shape.ARP)
    def routers_asking(self, flows: Flows) -> Column:
        """A router asks by ARP for whoever sends through it, and 0.0.0.0 checks that a lease is free."""
        nobody = flows.sender_lo & 0xFFFFFFFF == 0
        return flows.forwards | flows.for_another | nobody

    @exception(Shape.ARP)
    def addresses_in_use(self, flows: Flows) -> Column:
        """Asking for an address that has an owner is no probe, even if the answer was not captured."""
        return ~flows.answered & (flows.receiver_device != 0)

    @exception(Shape.ARP, Shape.ECHO)
    def lease_checks(self, flows: Flows) -> Column:
        """A DHCP server makes sure that nobody has an address before it offers it."""
        return flows.leasing

    @exception(Shape.STRAY)
    def ends_of_connections(self, flows: Flows) -> Column:
        """Data, a server's segments and a client's goodbye belong to connections whose start was missed."""
        by_server = (flows.sender_port < 1024) | (
            ports.ROLES[flows.sender_port] & (ports.CLOUD | ports.ADMIN) != 0
        )
        goodbye = flows.outbound & (flows.flags & _FIN_ACK == _FIN_ACK)
        return (flows.payload > 0) | (by_server & (flows.port >= 1024)) | goodbye

    @exception(Shape.STRAY)
    def keep_alives(self, flows: Flows) -> Column:
        """A lone ACK with TCP timestamps comes from a real connection."""
        return flows.one_sided & flows.timestamped

    @exception(Shape.DATAGRAM)
    def resolvers(self, flows: Flows) -> Column:
        """A resolver asks each server something else, where a scanner sends the same probe everywhere."""
        return flows.outbound & flows.udp & (flows.port == 53) & flows.varies

    @exception(Shape.DATAGRAM)
    def peer_to_peer(self, flows: Flows) -> Column:
        """A mesh VPN or file-sharing node tries scattered peers from a socket that other peers answer."""
        return flows.peering & (flows.served >= _RELATED) & ~flows.adjacent

    @exception(Shape.DATAGRAM, counts=0.1)
    def patient_datagrams(self, flows: Flows) -> Column:
        """A client repeats its datagram to a high port over seconds. A scanner moves on."""
        repeated = (flows.packets > 2) & (flows.duration > 2) & (flows.payload > 0)
        return flows.outbound & ~flows.well_known & repeated

    @exception(Shape.STRAY, counts=0.1)
    def acks_to_clouds(self, flows: Flows) -> Column:
        """Small network stacks keep their connections alive without timestamps."""
        return flows.one_sided & flows.outbound & flows.has_role(ports.CLOUD)

    @exception(Shape.STRAY, counts=0.3)
    def leftovers(self, flows: Flows) -> Column:
        """Stray segments to a cloud, or in a capture's first second, are mostly of earlier connections."""
        early = flows.one_sided & flows.under_way
        return early | (flows.outbound & flows.has_role(ports.CLOUD))

    @exception(Shape.SYN, counts=0.3)
    def clouds_out_of_reach(self, flows: Flows) -> Column:
        """With the uplink down, a phone fails to reach dozens of servers, and a device its cloud's pool."""
        cloud = flows.has_role(ports.CLOUD)
        usual = flows.has_role(ports.SECURE) | (flows.usual_service & cloud & ~flows.has_role(ports.WEB))
        outage = (flows.cut_off & ~flows.has_role(ports.ADMIN)) | (cloud & ~flows.online)
        return flows.outbound & (usual | outage)

    @exception(Shape.DATAGRAM, counts=0.3)
    def housekeeping(self, flows: Flows) -> Column:
        """Lookups, STUN and QUIC go unanswered now and then."""
        return flows.outbound & flows.has_role(ports.HOUSEKEEPING | ports.WEB)

    @exception(counts=0.3)
    def time_servers(self, flows: Flows) -> Column:
        """A pool gives its client another time server each time. These count for one minute."""
        return ~flows.receiver_home & (flows.port == 123) & (flows.payload == 48 * flows.packets)

    @exception(counts=0.3)
    def neighbours_that_answer(self, flows: Flows) -> Column:
        """A monitor's checks are answered too. These count for one minute, and only as first contacts."""
        return flows.local & self._reached(flows)

    @exception(counts=0.3)
    def evicted_early(self, flows: Flows) -> Column:
        """A full flow table let the attempt go before an answer was due."""
        return flows.evicted & flows.cut_short

    @exception(counts=0.5)
    def half_failures(self, flows: Flows) -> Column:
        """Outbound pings and datagrams often go unanswered, and health checks close without data."""
        datagram = flows.has_shape(Shape.DATAGRAM) & (flows.payload > 0)
        return flows.talk | (flows.outbound & (datagram | flows.has_shape(Shape.ECHO)))

    @exception
    def retries(self, flows: Flows) -> Column:
        """A scanner moves on. What keeps trying the same target is a client whose server is down."""
        return (flows.tries >= 3) & (flows.trying > MINUTE)

    @exception
    def usual_targets(self, flows: Flows) -> Column:
        """In a sweep, a host that has served the device on that port is only down."""
        return flows.usual_target | (flows.local & self._reached(flows) & (~flows.mature | flows.poller))

    @exception(Shape.SYN)
    def pool_of_addresses(self, flows: Flows) -> Column:
        """A device tries its cloud's other addresses, so on a usual port each network counts once."""
        return self._calls_cloud(flows) & flows.pooled & ~flows.adjacent

    @exception(Shape.SYN, counts=0.3)
    def adjacent_addresses(self, flows: Flows) -> Column:
        """Some of a pool's addresses share a subnet too."""
        return self._calls_cloud(flows) & flows.adjacent

    @exception(Shape.DATAGRAM, counts=0.1)
    def peer_lists(self, flows: Flows) -> Column:
        """In a sweep: a file-sharing node's peers each listen on a port of their own. A worm wants one."""
        return flows.peering & (flows.peer_ports >= 2 * _RELATED) & ~flows.adjacent

    def _calls_cloud(self, flows: Flows) -> Column:
        return (
            flows.has_shape(Shape.SYN) & flows.outbound & (flows.usual_service | flows.has_role(ports.SECURE))
        )

    @exception(Shape.DATAGRAM)
    def data_to_high_ports(self, flows: Flows) -> Column:
        """In a port scan: a stream's reports and NAT traversal go to many high ports of one host."""
        brief = (flows.packets <= 3) & (flows.payload < 64 * flows.packets)
        return self.greetings_to_high_ports(flows) & (flows.outbound | ~brief)

    @exception(Shape.DATAGRAM, counts=0.3)
    def greetings_to_high_ports(self, flows: Flows) -> Column:
        """In a port scan: short answers to discovery come to many high ports of one host."""
        return flows.udp & (flows.port >= 1024) & (flows.payload > 3 * flows.packets)

    def group(self, flow: Flow) -> Grouping:
        # It may be a side of a flood: the victim's ARP requests for forged sources, or the first datagrams.
        spraying = flow.shape == Shape.DATAGRAM and flow.payload > 0 and flow.on_ports
        hold = 20 if spraying or flow.shape == Shape.ARP else self.hold
        return Grouping(
            hold, self.idle, series=(flow.scanner, flow.receiver if flow.on_ports else flow.service)
        )

    def describe(self, case: Case, who: Who) -> Description:
        hosts, peers = case.receivers.count, int(case.most("usual_peers"))
        if case.receivers.named:
            others = f" and probed {count(hosts - 1, 'other host')}" if hosts > 1 else ""
            what = f"{services(case)} on {who.receiver}{others}"
        else:
            what = f"{about(hosts, 'host')} {on_service(case)}"
        usual = f"; it usually talks to {peers:,}" if peers and not case.receivers.named else ""
        severity, advice = who.attack_severity, f"{who.contain('isolate it')} unless it is your scanner"
        technique = Technique(id="T1046", name="Network Service Discovery")
        if not who.ours:
            advice, technique = "check what it can reach", Technique(id="T1595", name="Active Scanning")
        elif not case.ports:
            technique = Technique(id="T1018", name="Remote System Discovery")
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so check what runs on it"
        summary = f"{who.sender} tried {what} in {duration(case.seconds)}{usual}: {advice}."
        return Description(
            summary, severity, {"hosts": (hosts, peers or None), "ports": case.services.count}, technique
        )

    @lookalike("keeping connections alive whose answers were not captured")
    def one_direction(self, case: Case) -> bool:
        """Our device sent bare ACKs to under 128 hosts, and no answer to it has ever been seen."""
        return case.senders.home and case.share("bare_acks") == 1 and self._is_sweep(case, 128, 0)

    @lookalike("an app that looks for its device, or a monitor")
    def discovery(self, case: Case) -> bool:
        """A phone, a computer or a new device swept one subnet, on no port for logins, data or control."""
        return self._is_local(case) and self._is_sweep(case, 1024, ports.ADMIN | ports.STORE)

    @lookalike("a poller whose controllers are down")
    def polling(self, case: Case) -> bool:
        """A poller or a new device tried under 128 neighbours, on control ports."""
        roles = ports.ROLES[case.ports]
        return self._is_local(case) and self._is_sweep(case, 128, 0) and bool((roles & ports.CONTROL).all())

    @lookalike("looking for a way out while the internet is down")
    def connectivity_checks(self, case: Case) -> bool:
        """Nobody outside answers the device, and it slowly tried under 128 hosts, on no admin port."""
        return case.share("offline") == 1 and self._is_slow_outbound(case, 128)

    @lookalike("a client that goes through its list of peers")
    def peer_list(self, case: Case) -> bool:
        """It tried under 512 scattered hosts as a client does, and was served or is no fixed device."""
        served = case.most("served") >= max(_RELATED, case.receivers.count / 20)
        patient = case.share("patient") > 0.5 and self._is_slow_outbound(case, 512)
        peering = case.share("peering") > 0.9 or (served and case.share("outbound") == 1)
        as_client = patient or (peering and self._is_sweep(case, 512, ports.ADMIN | ports.STORE | ports.WEB))
        return as_client and (served or not case.share("settled"))

    def _is_sweep(self, case: Case, most_hosts: int, not_on: int) -> bool:
        of_hosts = case.share("on_ports") <= 0.5 and not case.receivers.named
        return of_hosts and case.receivers.count < most_hosts and not (ports.ROLES[case.ports] & not_on).any()

    def _is_local(self, case: Case) -> bool:
        by_tool = 0 < case.share("tcp") < 1.02 * case.share("one_socket")
        return case.share("local") == 1 and len(case.ports) <= 3 and not case.share("settled") and not by_tool

    def _is_slow_outbound(self, case: Case, most_hosts: int) -> bool:
        slow = case.receivers.count <= 2 * max(case.seconds, 30)
        return (
            slow
            and case.share("outbound") >= 0.9
            and self._is_sweep(case, most_hosts, ports.ADMIN | ports.STORE)
        )
