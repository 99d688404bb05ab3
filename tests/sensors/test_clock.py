"""Wrong stamps, and real steps of the clock."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Host, Packet, pcap, udp_frame
from redshank_core.flows import SECOND, Trait, concat
from sensors.meter.clock import MAX_WAITING_ROWS
from sensors.meter.stage import FlowMeter
from sensors.tally import Tally
from tests.sensors.builders import CAMERA, CLOUD, HUB, T0, counts, decode, listed, meter

START = int(T0) * SECOND
DAY = 86_400 * SECOND
TO_1970, YEARS = -START + 5 * SECOND, 5 * 365 * DAY


@pytest.fixture(scope="module")
def traffic():
    """Ten minutes of one connection and of lookups, four packets a second."""
    talk, lookups = Connection(T0, CAMERA, 50_000, CLOUD, 443).open(), []
    for second in range(600):
        talk.ask(b"x").wait(0.98)
        lookups += datagrams(T0 + second + 0.5, CAMERA, 10_000 + second, HUB, 53, b"q", b"a")
    return decode(pcap(sorted(talk.packets + lookups)))


def moved(rows, which, by):
    rows = rows.copy()
    rows["time"][which] += by
    return rows


def assert_as_if_right(wrong, right):
    stage = FlowMeter(4096, Tally())
    batches = [batch for part in np.array_split(wrong, 20) for batch in stage.add(part)]
    assert max(batch.watermark for batch in batches) <= right["time"][-1] // SECOND
    flows, expected = concat([batch.flows for batch in [*batches, *stage.finish()]]), meter(right)
    flows, expected = (each.take(np.lexsort((each["start"], each["sport"]))) for each in (flows, expected))
    assert flows[["sport", "dport"]].tolist() == expected[["sport", "dport"]].tolist()
    assert (flows["spkts"] + flows["dpkts"]).sum() == len(right)
    assert not flows["clock_shift"].any()
    assert np.abs(flows["released"] - expected["released"]).max() <= 2
    for name in ("start", "end"):
        assert np.abs(flows[name] - expected[name]).max() <= 2 * SECOND


@pytest.mark.parametrize("by", [TO_1970, YEARS, -YEARS, 3 * DAY, 3600 * SECOND, -3600 * SECOND])
@pytest.mark.parametrize(
    "which",
    [slice(900, 902), slice(900, 912), slice(900, 1100), slice(900, 1100, 2), slice(20, 2000, 3)],
    ids=["two", "a dozen", "a run of 50 s", "interleaved", "interleaved for long"],
)
def test_stray_stamps_change_nothing(traffic, which, by):
    assert_as_if_right(moved(traffic, which, by), traffic)


@pytest.mark.parametrize("by", [TO_1970, YEARS, -YEARS])
@pytest.mark.parametrize("which", [[0], [0, 1, 2], [0, 5], [1], [-1], [-3, -2, -1], [0, -1]], ids=str)
def test_stray_stamps_at_either_end_change_nothing(traffic, which, by):
    assert_as_if_right(moved(traffic, which, by), traffic)


@pytest.mark.parametrize("which", [slice(200), slice(0, 200, 2), slice(-200, None), slice(500, 1800)])
def test_an_unset_clock_dates_no_flow(traffic, which):
    assert_as_if_right(moved(traffic, which, TO_1970), traffic)


def test_garbled_stamps_date_no_flow_however_many_they_are(traffic):
    wrong = moved(moved(traffic, [1], YEARS), slice(100, None), 85 * 365 * DAY)
    assert_as_if_right(wrong, traffic)


def test_a_short_earlier_capture_of_other_hosts_keeps_its_time(traffic):
    earlier = datagrams(T0 - 4e7, Host("10.0.0.1"), 5000, Host("10.0.0.2"), 53, b"q", b"a")
    assert meter(concat([decode(pcap(earlier)), traffic]))["start"][0] == START - 40_000_000 * SECOND


def test_two_kinds_of_wrong_stamp_at_once_change_nothing(traffic):
    wrong = moved(moved(traffic, slice(900, 1100, 2), TO_1970), [951, 953], YEARS)
    assert_as_if_right(wrong, traffic)


@pytest.mark.parametrize("by", [TO_1970, YEARS])
def test_a_stray_run_too_long_to_wait_for_moves_nothing(by):
    rows = decode(pcap([Packet(T0, udp_frame(CAMERA, 5000, HUB, 6000))])).repeat(MAX_WAITING_ROWS + 4000)
    rows["time"] += np.arange(len(rows)) * (SECOND // 2000)
    rows["signature"] = np.arange(len(rows))
    (flow,) = meter(moved(rows, slice(1000, -1000), by))
    assert (flow["start"], flow["end"], flow["spkts"]) == (START, rows["time"][-1], len(rows))


@pytest.mark.parametrize("by", [3 * DAY, YEARS, -3 * DAY, -3600 * SECOND, -30 * SECOND])
def test_a_real_step_splits_no_flow_and_new_flows_show_the_new_time(traffic, by):
    tally = Tally()
    flows, expected = meter(moved(traffic, slice(1000, None), by), tally), meter(traffic)
    assert (len(flows), tally.clock_steps) == (len(expected), 1)
    assert np.count_nonzero(flows["traits"] & Trait.CONTINUES == 0) == 601
    assert ((flows["start"] <= flows["end"]) & (flows["end"] - flows["start"] < 60 * SECOND)).all()
    assert (np.diff(flows["released"]) >= 0).all()
    assert (flows["start"] + flows["clock_shift"] >= (flows["released"] - 62) * SECOND).all()
    assert flows["start"][flows["sport"] == 10_400] == START + 400.5 * SECOND + by


def test_days_of_silence_end_the_flows_before_it():
    days = [datagrams(T0 + day * 86_400, CAMERA, 123, CLOUD, 123, b"q", b"a") for day in range(6)]
    flows = meter(decode(pcap(packet for day in days for packet in day)))
    assert flows["start"].tolist() == [START + day * DAY for day in range(6)]
    assert not (flows["traits"] & Trait.CONTINUES).any()


def live(ticks):
    """An open connection, and then only these ticks."""
    stage = FlowMeter(64, Tally())
    list(stage.add(decode(pcap(Connection(T0, CAMERA, 50_000, CLOUD, 443).open().packets))))
    batches = [batch for tick in ticks for batch in stage.tick(tick)]
    return concat([batch.flows for batch in batches]), [batch.watermark for batch in batches]


@pytest.mark.parametrize("by", [TO_1970, YEARS])
def test_a_few_wrong_ticks_move_nothing(by):
    flows, watermarks = live(START + second * SECOND + by * (10 < second < 20) for second in range(30))
    assert (len(flows), max(watermarks)) == (0, T0 + 28)


@pytest.mark.parametrize("by", [3 * DAY, -3 * DAY, -60 * SECOND])
def test_flows_go_on_expiring_in_silence_after_a_real_step(by):
    (flow,), watermarks = live(START + second * SECOND + by * (second > 10) for second in range(200))
    assert (flow["start"], counts(flow)) == (START, (2, 1))
    assert watermarks == sorted(watermarks)
    assert watermarks[-1] == pytest.approx(T0 + 198 + max(by, 0) / SECOND, abs=1)


@given(
    faults=st.lists(
        st.tuples(
            st.sampled_from([0, 1, 4, 300, 310, 700, 990]),
            st.sampled_from([1, 3, 40, 600]),
            st.sampled_from([TO_1970, YEARS, 3 * DAY, 7 * SECOND, -7 * SECOND, -900 * SECOND]),
        ),
        max_size=4,
    ),
    cuts=st.lists(st.integers(0, 1000), max_size=20),
    outbox_rows=st.sampled_from([3, 1000]),
)
def test_verdicts_do_not_depend_on_where_batches_are_cut(traffic, faults, cuts, outbox_rows):
    rows = traffic[:1000].copy()
    for first, length, by in faults:
        rows["time"][first : first + length] = traffic["time"][:1000][first : first + length] + by
    stage = FlowMeter(4096, Tally(), outbox_rows=outbox_rows)
    batches = [batch for part in np.split(rows, sorted(cuts)) for batch in stage.add(part)]
    flows = concat([batch.flows for batch in [*batches, *stage.finish()]])
    assert sorted(listed(flows)) == sorted(listed(meter(rows)))
