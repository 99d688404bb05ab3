import re
from collections.abc import Iterator

import numpy as np

from detector.context import ports
from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Party, Who, exception
from detector.flow_layout import DAY
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Body, Protocol
from redshank_core.incident import Kind, Outcome, Severity, Technique
from redshank_core.signs import Sign
from redshank_core.vocabulary import Service

# "pool" alone would also be the name of time servers and of swimming pools' controllers.
_COIN = rb"(?:xmr|monero|(?<![a-z])(?:btc|bch|ltc|eth|etc|zec|rvn|erg|kas|zeph)(?![a-z]))"
_WORK = rb"(?:pool|mine|mining|hash)"
_POOL_NAME = re.compile(rb"(?:^|[.-])stratum\d*[.-]|%b.*%b|%b.*%b" % (_COIN, _WORK, _WORK, _COIN))
# A job or a share is a few hundred bytes. This much a minute leaves room for the handshake.
_MOST_BYTES, _LEAST_SECONDS = 30_000, 20


class Mining(Detection):
    """A device mines: it speaks Stratum or a relative, or holds TLS to a host that is named like a pool."""

    name, kind = "mining", Kind.MINING
    rules = ("stratum", "pool_name")
    idle = DAY

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if spoken := flows.where(flows.shows(Sign.MINING_LOGIN | Sign.MINING_WORK)):
            # Where a connection's start was missed, what each side says tells which is the miner.
            miner, pool = Sign.MINING_LOGIN.value, Sign.MINING_WORK.value
            sent, received = spoken.sent("signs"), spoken.received("signs")
            backwards = (sent & miner == 0) & (received & pool == 0)
            spoken = spoken.turned(backwards).unless(self.probes, self.pages)
            works = spoken.received("signs") & pool != 0
            yield self.found(spoken, by=spoken.sender, rule="stratum", works=works)
        held = flows.tcp & (flows.duration >= _LEAST_SECONDS) & (flows.back_payload > 0) & ~flows.inbound
        if held_open := flows.where(held & (flows.payload + flows.back_payload < _MOST_BYTES)):
            named = held_open.where(held_open.read_as(Protocol.TLS) & held_open.has_name).unless(
                self.web_sites
            )
            names, places = np.unique(named.server_name, return_inverse=True)
            pools = named.where(np.array([bool(_POOL_NAME.search(each)) for each in names], bool)[places])
            yield self.found(pools, by=pools.sender, rule="pool_name")

    @exception
    def probes(self, flows: Flows) -> Column:
        """Scanners on the internet send a miner's login to any open port, to find pools."""
        return flows.inbound & (flows.received("signs") & Sign.MINING_WORK.value == 0)

    @exception
    def pages(self, flows: Flows) -> Column:
        """A page about mining quotes these messages, and a message broker or a mail may carry them."""
        carried = flows.recognised & flows.speaks(Service.SMTP, Service.POP3, Service.FTP_DATA)
        bare = flows.read_as(Protocol.NONE) & ~carried
        bodies, posted = flows.record("response_bodies"), flows.record("posts") > 0
        upgraded = flows.read_as(Protocol.HTTP) & (bodies == 0)
        return ~(bare | upgraded | (flows.read_as(Protocol.HTTP) & posted & (bodies & Body.HTML == 0)))

    @exception
    def web_sites(self, flows: Flows) -> Column:
        """A pool has a web site too. A browser falls silent there, and a miner is sent jobs for ever."""
        return flows.has_role(ports.CLOUD) & (flows.fresh | (flows.back_payload < 2 * flows.payload + 300))

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, wave=(flow.receiver, flow.service))

    def describe(self, case: Case, who: Who) -> Description:
        pool, works = f"{who.receiver} {on_service(case)}", case.share("works") > 0
        pools = "a mining pool" if case.receivers.named else "mining pools"
        if case.rule == "pool_name":
            event = f"{who.sender} held a quiet TLS connection to {pool}, named like {pools}"
        else:
            event = f"{who.sender} {'worked for' if works else 'spoke as a miner to'} {pools} at {pool}"
        return Description(
            f"{event}: unless it is meant to mine, {who.contain('isolate it')} and look for the program.",
            Severity.HIGH if case.rule == "stratum" else Severity.MEDIUM,
            technique=Technique(id="T1496", name="Resource Hijacking"),
            outcome=Outcome.SUCCEEDED if works else None,
            # Only a person knows whether the device is meant to mine.
            culprit=Party.RECEIVER,
            sure=False,
        )
