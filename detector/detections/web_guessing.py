from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who, exception, lookalike
from detector.engine.fading import FadingCount
from detector.engine.trail import Trail, earlier_in_count
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Protocol, RequestTrait
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import duration

# A person or a script tries so many passwords on a host that it has a right to.
_ORDINARY_TRIES = 3
# A client with a wrong password waits at least so long before it tries again.
_RETRY_SECONDS = 2


class WebGuessing(Detection):
    """Somebody tries many passwords on a web form, or on the login of a web or RTSP server.

    Only a pair that the client has not tried before counts, so an outdated password raises nothing. Digest
    hides the pair, and there each refusal counts.
    """

    name, kind = "web_guessing", Kind.BRUTE_FORCE
    only_protocols = (Protocol.HTTP, Protocol.RTSP)

    class Settings(Detection.Settings):
        tries: float = Field(8, gt=1, description="So many tries on one server, or further ones on many.")
        within_seconds: float = Field(
            1800, ge=10, le=86_400, description="A refused pair fades by 1/e in this time."
        )
        unsure_seconds: float = Field(
            90, ge=1, le=86_400, description="The same, where the pair or the answer cannot be read."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.sure, self.on_many = (FadingCount(settings.within_seconds) for _ in range(2))
        self.unsure = FadingCount(settings.unsure_seconds)
        self.hosts = Trail(settings.within_seconds)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.record("logins") > 0)):
            return
        logins, new, refused, accepted = (
            flows.record(f"{each}logins").astype(float) for each in ("", "new_", "refused_", "accepted_")
        )
        hashed = flows.record("request_traits") & RequestTrait.HASHED_LOGIN != 0
        flows = flows.having(hashed=hashed)
        # Being let in takes a try back: a nonce has gone stale, or many users share an address.
        sure = np.minimum(new, refused) - np.minimum(new, accepted)
        unsure = np.where(hashed, refused - accepted, np.maximum(np.minimum(new, logins - accepted), 0))
        unsure *= np.where(unsure > 0, flows.weights(self.usual_logins), 1)
        pair, limit = (flows.sender, flows.receiver, flows.port), self.settings.tries - 0.5
        slow = self.sure.add(flows, by=pair, amount=sure, threshold=limit, at_end=True)
        fast = self.unsure.add(flows, by=pair, amount=unsure, threshold=limit, at_end=True)
        # A few passwords on each of many hosts add up.
        spread = ~slow.over & ~fast.over & (np.maximum(slow.level, fast.level) > _ORDINARY_TRIES)
        many = self.on_many.add(
            flows, by=flows.sender, amount=np.maximum(sure, 0) * spread, threshold=limit, at_end=True
        )
        hosts = self.hosts.add(flows, by=flows.sender, found=many.over)
        for load, found in ((slow, slow.over), (fast, fast.over & ~slow.over), (many, many.over)):
            if some := flows.where(found):
                yield self.found(
                    some,
                    by=(some.sender, some.service),
                    since=load.since[found],
                    earlier=hosts if load is many else earlier_in_count(flows, load, found),
                    tries=load.level[found],
                    unread=some.hashed & some.sender_home & (load is fast),
                )

    @exception(counts=0.05)
    def usual_logins(self, flows: Flows) -> Column:
        """At its usual server, a device salts its password anew each time, or keeps to an outdated one."""
        return flows.mature & flows.usual_target

    @lookalike("a client with an outdated password")
    def retries(self, case: Case) -> bool:
        """Our device was refused at the pace of a client that reconnects, and Digest hid its passwords."""
        is_slow = case.most("tries") < min(case.seconds, self.settings.unsure_seconds) / _RETRY_SECONDS
        return case.share("unread") == 1 and is_slow

    def group(self, flow: Flow) -> Grouping:
        wave = None if flow.sender_home else (flow.receiver, flow.service)
        return Grouping(self.hold, self.idle, series=(flow.sender, flow.receiver, flow.service), wave=wave)

    def describe(self, case: Case, who: Who) -> Description:
        tries = round(case.most("tries"))
        event = (
            f"{who.sender} tried {tries:,} or more passwords on {who.receiver} {on_service(case)} "
            f"in {duration(case.seconds)}"
        )
        severity, advice = who.attack_severity, "check whether one succeeded, and "
        advice += who.contain("isolate the sender") if who.ours else "change default passwords"
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so look at the server's log"
        technique = Technique(id="T1110.001", name="Password Guessing")
        return Description(f"{event}: {advice}.", severity, {"tries": tries}, technique)
