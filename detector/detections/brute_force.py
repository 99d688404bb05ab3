from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from detector.context import ports
from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who, exception, lookalike
from detector.engine.counter import key
from detector.engine.fading import Count, FadingCount
from detector.engine.history import History
from detector.engine.trail import Earlier, Trail, earlier_in_count
from detector.flow_layout import Shape
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.flows import Missing
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import count, duration
from redshank_core.vocabulary import Service

# A key exchange and a few refusals fit in this; a session that did any work seldom does.
_SESSION_BYTES = 12_000
# The shortest SSH key exchange takes more from the client, and one with a password less than the other.
_KEY_EXCHANGE_BYTES, _PASSWORD_BYTES = 300, 2100
# OpenSSH and Dropbear refuse three passwords within this many client packets, and six within this many.
_REFUSED_PACKETS, _MOST_REFUSED_PACKETS = 16, 23
# A try is over by then.
_TRY_SECONDS = 30
# A script opens this many short sessions to each of its hosts, and a web client is refused as often.
_ORDINARY_SESSIONS = 3
_FTP_PORT, _FTP_DATA_PORT, _CONNACK_BYTES = 21, 20, 5


class BruteForce(Detection):
    """Somebody guesses passwords: on one service, on one service of many hosts, or from many addresses.

    In clear text each refusal is a try. Otherwise each short session with a login service is one.
    """

    name, kind = "brute_force", Kind.BRUTE_FORCE
    rules = ("guessing",)

    class Settings(Detection.Settings):
        tries: float = Field(9, gt=1, description="So many tries on one service in quick succession.")
        spread_tries: float = Field(
            24, gt=1, description="So many on many hosts, or from many outside addresses."
        )
        within_seconds: float = Field(180, ge=1, le=86_400, description="A try fades by 1/e in this time.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.tries, self.from_many, self.on_many = (FadingCount(settings.within_seconds) for _ in range(3))
        self.sessions, self.changes = (
            History(5 * settings.within_seconds),
            History(5 * settings.within_seconds),
        )
        self.hosts = Trail(2 * settings.within_seconds)
        self.senders = Trail(2 * settings.within_seconds, of_senders=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not flows.has_any(Shape.TALK) or not (flows := flows.where(flows.talk & flows.tcp)):
            return
        failures = flows.record("login_failures")
        # A web page that was served matters only to a client that has been refused.
        any_refusal = not self.tries.is_idle(failures)
        web = flows.speaks(Service.HTTP, Service.RTSP)
        logins = flows.speaks(Service.SSH, Service.TELNET, Service.FTP, Service.FTP_DATA) | flows.has_role(
            ports.LOGIN | ports.STORE
        )
        logins |= (flows.sender_port == _FTP_DATA_PORT) | (failures > 0) | (web & any_refusal)
        logins |= (
            flows.speaks(Service.MQTT)
            & (flows.back_payload <= _CONNACK_BYTES)
            & flows.answered
            & flows.closed
        )
        if not (flows := flows.having(failures=failures, web=web).where(logins)):
            return
        tries = self._tries(flows)
        if not (flows := flows.having(tries=tries).where(tries != 0)):
            return
        login = self._login(flows)
        sessions = self.sessions.add(flows, by=login, value=flows.payload, where=flows.tries > 0)
        changed = sessions.value != flows.payload
        changes = self.changes.add(flows, by=login, amount=changed, where=flows.tries > 0).total
        flows = flows.having(same=sessions.seen & ~changed, always_same=changes == 0)
        tries = (
            np.where(flows.tries > 0, flows.weights(self.stale_password, self.same_reading), 1) * flows.tries
        )
        one = self.tries.add(flows, by=login, amount=tries, threshold=self.settings.tries - 0.5, at_end=True)
        if one.over.any():
            yield self._found(flows, flows.sender, one, earlier_in_count(flows, one, one.over))
        flows = flows.having(tries=tries, sessions=sessions.count + 1, level=one.level)
        yield from self._observe_spread(flows.where(~one.over & (tries > 0)))

    def _observe_spread(self, flows: Flows) -> Iterator[Findings]:
        """Too few tries on one host may add up with others. A botnet shares out its passwords."""
        refused = (flows.failures > 0) & ~flows.web
        first = flows.inbound & (flows.sessions <= _ORDINARY_SESSIONS)
        by_many = first & (refused | (flows.has_role(ports.LOGIN) & ~self.small_files(flows)))
        repeated = (flows.sessions > _ORDINARY_SESSIONS) & (flows.level > _ORDINARY_SESSIONS)
        # Scripts visit many neighbours, but not from a device that never has, and not many strangers.
        unusual = (
            ~flows.web
            & (flows.outbound | (flows.mature & ~flows.varied & ~flows.poller))
            & (flows.tries >= 1)
        )
        on_many = ~by_many & (repeated | refused | unusual) & ~self.usual_hosts(flows)
        if some := flows.where(by_many):
            yield self._spread(some, self.from_many, self.senders, some.receiver)
        if some := flows.where(on_many):
            yield self._spread(some, self.on_many, self.hosts, some.sender)

    def _spread(self, flows: Flows, counter: FadingCount, trail: Trail, party: Column) -> Findings:
        by = key(party, flows.service)
        load = counter.add(
            flows, by=by, amount=flows.tries, threshold=self.settings.spread_tries, at_end=True
        )
        return self._found(flows, party, load, trail.add(flows, by=by, found=load.over))

    def _found(self, flows: Flows, party: Column, load: Count, earlier: Earlier) -> Findings:
        flows, ssh = flows.where(load.over), flows.speaks(Service.SSH)[load.over]
        return self.found(
            flows,
            by=(party[load.over], flows.service, flows.vlan * flows.sender_home),
            rule="guessing",
            since=load.since[load.over],
            earlier=earlier,
            brisk=ssh & flows.sender_home & self._is_brisk(flows, _REFUSED_PACKETS),
            one_request=flows.web & flows.sender_home & flows.same & flows.always_same,
            left_open=ssh & ~flows.closed & flows.sender_home,
        )

    def _login(self, flows: Flows) -> Column:
        """FTP's data connection counts for the login that it follows."""
        data, active = self.file_transfers(flows), flows.sender_port == _FTP_DATA_PORT
        client, server = (
            np.where(data & active, one, other)
            for one, other in ((flows.receiver, flows.sender), (flows.sender, flows.receiver))
        )
        return key(client, server, np.where(data, _FTP_PORT, flows.port))

    def _tries(self, flows: Flows) -> Column:
        """How many wrong passwords each flow stands for; below 0 for a login that worked."""
        ssh, passwords = flows.speaks(Service.SSH), flows.record("ftp_logins")
        unread = flows.record("missing") & Missing.APPLICATION.value != 0
        # Its record would have gone on for a minute, but the session fell silent soon after its key exchange.
        ended = flows.closed | (ssh & (flows.duration <= _TRY_SECONDS))
        short = (
            flows.opening
            & ended
            & (flows.payload > 0)
            & (flows.payload + flows.back_payload < _SESSION_BYTES)
        )
        short &= (~flows.answered | (flows.back_payload > 0)) & (passwords == 0)
        clear = flows.speaks(Service.TELNET, Service.FTP)
        # A server waits some two seconds before each refusal. Typing takes more packets than this.
        several = (
            (flows.packets >= 16)
            & (flows.packets <= 40)
            & (flows.duration >= 6)
            & (flows.duration <= _TRY_SECONDS)
        )
        # Without the broker's answer, a refusal is hard to tell from one published message.
        connack = (
            (unread | ~flows.recognised) & (flows.back_payload > 0) & (flows.back_payload <= _CONNACK_BYTES)
        )
        # Programs open short sessions to mailboxes and databases all the time, but seldom from outside.
        login = ssh | clear | flows.has_role(ports.LOGIN) | (flows.has_role(ports.STORE) & flows.inbound)
        choices: tuple[tuple[Column, Any], ...] = (
            (self.file_transfers(flows), -2),
            (self.challenges(flows) | self.read_web_logins(flows), -1),
            (flows.failures > 0, flows.failures),
            # Where the answers were not captured, a second password shows that the first was refused.
            ((passwords > 1) & (flows.port == _FTP_PORT) & ~flows.answered, passwords - 1),
            (~short | self.banner_checks(flows) | self.commands_over_ssh(flows), 0),
            (flows.speaks(Service.MQTT), connack * np.where(flows.sender_home, 0.2, 1)),
            ((ssh | (clear & unread)) & several, 2),
        )
        return np.select([rows for rows, _ in choices], [tries for _, tries in choices], login).astype(float)

    def _is_brisk(self, flows: Flows, packets: int) -> Column:
        """More exchanges than refusals take. A server pauses a second or more before each further one."""
        return flows.packets > packets + 2 * np.maximum(flows.duration - 1, 0)

    @exception
    def challenges(self, flows: Flows) -> Column:
        """A web or RTSP client is refused once as a matter of course. Being served takes a try back."""
        refused = np.where(
            flows.speaks(Service.HTTP), flows.refused, flows.back_payload < 400 * flows.failures
        )
        return flows.web & ~refused

    @exception
    def read_web_logins(self, flows: Flows) -> Column:
        """Where the sensor could tell one web password from another, `web_guessing` counts them."""
        return flows.web & (flows.record("logins") > 0)

    @exception
    def file_transfers(self, flows: Flows) -> Column:
        """FTP moves a file only after a login that worked, which takes two tries back."""
        return flows.speaks(Service.FTP_DATA) | ((flows.sender_port == _FTP_DATA_PORT) & (flows.role == 0))

    @exception
    def banner_checks(self, flows: Flows) -> Column:
        """A monitor that swaps SSH version lines, or reads FTP's greeting and quits, tries no password."""
        ssh = flows.speaks(Service.SSH) & (flows.payload < _KEY_EXCHANGE_BYTES)
        return ssh | (flows.speaks(Service.FTP) & (flows.payload < len("USER a\nPASS \n")))

    @exception
    def commands_over_ssh(self, flows: Flows) -> Column:
        """A brisk SSH session with more exchanges than a server allows passwords was let in."""
        return flows.speaks(Service.SSH) & self._is_brisk(flows, _MOST_REFUSED_PACKETS)

    @exception(counts=0.04)
    def stale_password(self, flows: Flows) -> Column:
        """A guesser changes its password. A device that its server once let in keeps sending the same one."""
        return flows.same & flows.always_same & (flows.failures > 0) & flows.mature & flows.usual_target

    @exception(counts=0.25)
    def same_reading(self, flows: Flows) -> Column:
        """Where an MQTT refusal looks like a published reading, readings are the more alike."""
        return flows.same & (flows.tries < 1)

    @exception
    def small_files(self, flows: Flows) -> Column:
        """Many outside clients may each leave a file by FTP or SFTP. Then they say more than the server."""
        upload = (flows.payload > 2 * flows.back_payload) & (flows.payload > _PASSWORD_BYTES)
        sftp = flows.speaks(Service.SSH) & (upload | self._is_brisk(flows, _REFUSED_PACKETS))
        return (flows.port == _FTP_PORT) | sftp

    @exception
    def usual_hosts(self, flows: Flows) -> Column:
        """A device's short sessions with the hosts that it always visits do not add up."""
        return flows.mature & flows.usual_target

    @lookalike("a script that logs in")
    def script(self, case: Case) -> bool:
        """Our device's SSH sessions had more exchanges than three refusals take, and no pause for one."""
        return case.share("brisk") > 0.9

    @lookalike("a monitor, or a client with an outdated password")
    def web_checks(self, case: Case) -> bool:
        """Our device's refused web requests all had the same size."""
        return case.share("one_request") == 1

    @lookalike("idle tunnels")
    def tunnels(self, case: Case) -> bool:
        """Our device opened up to 32 SSH sessions, and left them all open."""
        return case.share("left_open") > 0.9 and case.conversations <= 32

    def group(self, flow: Flow) -> Grouping:
        wave = None if flow.sender_home else (flow.receiver, flow.service)
        return Grouping(self.hold, self.idle, series=(flow.sender, flow.receiver, flow.service), wave=wave)

    def describe(self, case: Case, who: Who) -> Description:
        sessions = count(case.conversations, "short or refused login session")
        event = (
            f"{who.sender} made {sessions} to {who.receiver} {on_service(case)} in {duration(case.seconds)}"
        )
        advice = "check whether one succeeded, and "
        advice += who.contain("isolate the sender") if who.ours else "change default passwords"
        severity = who.attack_severity
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so look at the server's log"
        technique = Technique(id="T1110.001", name="Password Guessing")
        return Description(f"{event}: {advice}.", severity, {"sessions": case.conversations}, technique)
