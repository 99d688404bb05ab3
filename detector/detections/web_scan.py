from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who, exception
from detector.engine.fading import FadingCount
from detector.engine.trail import earlier_in_count
from detector.flow_layout import HOUR
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Protocol, RequestTrait
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import duration
from redshank_core.signs import Sign

# So many requests for secret files are a scan, with nothing else.
_SECRET_PATHS = 3
# Many devices send a stranger to their login page, whatever the path.
_REDIRECT_COUNTS = 0.3
# A stranger who passes the threshold so many times over is after this server, and not just passing by.
_DETERMINED = 4


class WebScan(Detection):
    """A client asks a web or RTSP server for many paths that it does not have, or has a scanner's marks.

    Each new path that is refused counts, and each request that is served takes one back. So a crawler, or
    a page with some broken links, stays near zero.
    """

    name, kind = "web_scan", Kind.SCAN
    only_protocols = (Protocol.HTTP, Protocol.RTSP)

    class Settings(Detection.Settings):
        paths: float = Field(40, gt=1, description="So many more new paths refused than requests served.")
        within_seconds: float = Field(600, ge=1, le=86_400, description="A path fades by 1/e in this time.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.misses = FadingCount(settings.within_seconds)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        signs, limit = flows.record("src_signs"), self.settings.paths
        bare = flows.record("request_traits") & RequestTrait.BARE_ADDRESS != 0
        refused = flows.record("status_4xx") + _REDIRECT_COUNTS * bare * flows.record("status_3xx")
        # What a client sends to new paths is data, as with a log that is named by its time.
        fetched = flows.record("gets") + flows.record("other_methods").astype(float)
        missed = np.minimum(refused, np.minimum(flows.record("new_paths"), fetched))
        if self.misses.is_idle(missed + signs):
            return
        missed *= flows.weights(self.broken_pages, self.named_services, self.usual_servers)
        marked = signs & Sign.SCANNER.value != 0
        secret = (signs & Sign.SENSITIVE_PATH.value != 0) & (flows.record("new_paths") > 0) & (refused > 0)
        amount = missed - flows.record("status_2xx") + secret * limit / (_SECRET_PATHS - 0.5)
        amount = np.where(marked, np.maximum(amount, 1), amount)
        flows = flows.having(amount=amount, marked=marked).where(amount != 0)
        pair = (flows.sender, flows.receiver, flows.port)
        threshold = np.where(flows.marked, 1, limit)
        load = self.misses.add(flows, by=pair, amount=flows.amount, threshold=threshold, at_end=True)
        if not (some := flows.where(load.over)):
            return
        yield self.found(
            some,
            by=some.sender * ~some.inbound,
            since=load.since[load.over],
            earlier=earlier_in_count(flows, load, load.over),
            stranger=some.inbound,
            level=load.level[load.over],
            marked=some.marked,
        )

    @exception(counts=0.05)
    def broken_pages(self, flows: Flows) -> Column:
        """A page asks for its missing pictures itself, and names itself as the referrer."""
        return flows.record("request_traits") & RequestTrait.REFERRED != 0

    @exception(counts=0.2)
    def named_services(self, flows: Flows) -> Column:
        """Package managers, map viewers and players try an internet service for files that it may lack."""
        return flows.outbound & (flows.record("request_traits") & RequestTrait.BARE_ADDRESS == 0)

    @exception(counts=0.2)
    def usual_servers(self, flows: Flows) -> Column:
        """A player asks its usual media server for the cover of each album, and a phone for its settings."""
        return flows.mature & flows.usual_target

    def group(self, flow: Flow) -> Grouping:
        if flow.stranger:
            return Grouping(self.hold, 24 * HOUR)
        return Grouping(self.hold, self.idle, series=flow.sender, wave=flow.receiver)

    def describe(self, case: Case, who: Who) -> Description:
        how = "with a web scanner" if case.share("marked") else "for paths that it does not serve"
        event = f"{who.sender} probed {who.receiver} {on_service(case)} {how}, for {duration(case.seconds)}"
        severity, advice = Severity.MEDIUM, "check what the server gave away, and who can reach it"
        if case.share("stranger") and case.most("level") < _DETERMINED * self.settings.paths:
            severity, advice = Severity.LOW, "every open port gets this, so close it if it need not be open"
        elif who.ours:
            severity = Severity.HIGH
            advice = f"{who.contain('isolate the sender')}, unless it is your own scanner"
        technique = Technique(id="T1595.003", name="Wordlist Scanning")
        return Description(f"{event}: {advice}.", severity, {"connections": case.conversations}, technique)
