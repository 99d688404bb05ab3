from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who, exception
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.trail import earlier_in_count
from detector.flow_layout import HOUR
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import count, duration

# The data of an ordinary ping, and the most that tools send unless they are told to.
_USUAL_SIZE, _LARGEST_USUAL = 56, 64
# The sizes of the pieces in which a file is given to `ping -p`.
_PATTERN_SIZES = np.array([4, 8, 16])
# What a byte of text counts, and one of a command or a reply; and the most bytes that a ping counts.
_TEXT, _ORDERS, _MOST_FOR_A_PING = 2, 6, 100
_CONTROL, _SPACE, _LOWER, _UPPER, _DIGIT, _SEPARATOR, _PUNCTUATION, _HIGH = range(8)


class IcmpTunnel(Detection):
    """Pings carry data that is no filler and keeps changing, or their replies bring other data back."""

    name, kind = "icmp_tunnel", Kind.TUNNEL
    only_protocols = (Protocol.ECHO,)
    idle = 6 * HOUR

    class Settings(Detection.Settings):
        new_bytes: float = Field(
            250,
            gt=0,
            description="So much new data between two hosts in about an hour. Text counts twice, and "
            "commands or data in replies six times, but one ping never for more than 100 bytes.",
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.pairs, self.carried = History(HOUR), FadingCount(HOUR)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        flows = flows.where(flows.read_as(*self.only_protocols))
        if not (flows := flows.where(flows.record("odd_echoes") > 0)):
            return
        flows = self._measured(flows)
        # A monitor's own steady text is new once.
        is_first = ~self.pairs.add(flows, by=(flows.sender, flows.receiver)).seen
        weight = np.select([flows.two_way | flows.padded, flows.text], [_ORDERS, _TEXT], 1)
        new = flows.record("new_echo_bytes") - flows.size * (is_first & (weight < _ORDERS))
        amount = np.clip(new * weight, 0, _MOST_FOR_A_PING * flows.carriers)
        amount *= flows.weights(self.counters_and_clocks, self.random_fillers)
        by = (flows.sender, flows.receiver)
        carried = self.carried.add(flows, by=by, amount=amount, threshold=self.settings.new_bytes)
        if found := flows.where(carried.over):
            yield self.found(
                found,
                by=(found.sender, found.receiver),
                since=carried.since[carried.over],
                earlier=earlier_in_count(flows, carried, carried.over),
                both_ways=found.two_way,
            )

    def _measured(self, flows: Flows) -> Flows:
        odd, altered = (flows.record(name).astype(int) for name in ("odd_echoes", "altered_echoes"))
        size = flows.payload / np.maximum(flows.packets, 1)
        # A few altered replies among many are those to requests that the capture lost.
        two_way = (altered * 8 > flows.back_packets) | (flows.back_payload > (size + 1) * flows.back_packets)
        # A reply that repeats its request is odd too, but carries nothing.
        requests = np.maximum(flows.packets, 1) / (flows.packets + flows.back_packets)
        carriers = odd * np.where(two_way, 1, requests)
        new_each = flows.record("new_echo_bytes") / carriers
        piece = new_each[:, None] / _PATTERN_SIZES
        classes = flows.sent("byte_classes")
        shares = classes / np.maximum(classes.sum(axis=1), 1)[:, None]
        control, high = shares[:, _CONTROL], shares[:, _HIGH]
        binary = control + high
        return flows.having(
            size=size,
            carriers=carriers,
            new_each=new_each,
            two_way=two_way,
            # Stale memory may change by as many bytes, but is full of zeros.
            patterned=(size == _USUAL_SIZE) & ((piece > 0.9) & (piece <= 1)).any(axis=1) & (control < 0.4),
            # A few words in a large buffer of zeros.
            padded=(size > 2 * _LARGEST_USUAL) & (control > 0.8) & (shares[:, _LOWER] > high),
            text=shares.any(axis=1) & (binary == 0),
            binary=binary > 0.4,
            alphanumeric=(shares[:, _UPPER] > 0) & (shares[:, _LOWER : _DIGIT + 1].sum(axis=1) > 0.999),
        )

    @exception
    def counters_and_clocks(self, flows: Flows) -> Column:
        """Some tools write a sequence number or the time into steady data, as Apple's SimplePing does."""
        few = flows.new_each <= np.where(flows.text, flows.size / 4, 8)
        return few & ~flows.two_way & ~(flows.patterned & ~flows.text)

    @exception
    def random_fillers(self, flows: Flows) -> Column:
        """Pings of one ordinary size may hold stale memory, as an Amazon Echo's do, or icmplib's letters."""
        sizes = np.abs(flows.record("first_sizes"))
        steady = ((sizes == sizes[:, :1]) | (sizes == 0)).all(axis=1) & (flows.size <= _LARGEST_USUAL)
        filler = (flows.binary & ~flows.patterned) | (flows.alphanumeric & (flows.size == _USUAL_SIZE))
        return steady & filler & ~flows.two_way

    def group(self, flow: Flow) -> Grouping:
        # Some tunnels send requests both ways.
        return Grouping(self.hold, self.idle, shared=flow.sender ^ flow.receiver, wave=flow.sender)

    def describe(self, case: Case, who: Who) -> Description:
        event = (
            f"{who.sender} and {who.receiver} exchanged data inside pings"
            if case.share("both_ways")
            else f"{who.sender} sent data to {who.receiver} inside pings"
        )
        return Description(
            f"{event}, {count(case.packets, 'packet')} in {duration(case.seconds)}: "
            f"{who.contain('block ICMP between them')} and find the program that sends it.",
            Severity.HIGH,
            {"packets": case.packets},
            Technique(id="T1095", name="Non-Application Layer Protocol"),
        )
