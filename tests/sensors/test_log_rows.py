"""Rows of a log that tell of one connection, and rows whose time is wrong."""

import itertools

import numpy as np
import pytest

import redshank
from redshank_core.flows import METERED, SECOND, Trait, concat, no_flows
from redshank_core.vocabulary import FlowState
from sensors.logs.connections import Connections
from sensors.logs.ordering import in_order
from sensors.logs.parser import LogParser
from sensors.records.arrivals import Arrivals
from sensors.records.reorder import HORIZON_ROWS, Reorder, steady_ends
from sensors.tally import Tally
from tests.sensors.builders import CAMERA, CLOUD, HUB, T0, counts, ends, listed, zeek_row, zeek_tsv
from tests.sensors.test_zeek import json_lines

YEAR = 365 * 86_400


def total(seconds, state="S1", port=50_000):
    sizes = {"orig_pkts": seconds, "resp_pkts": 2 * seconds, "orig_ip_bytes": 90 * seconds}
    history = "ShADadFf" if state == "SF" else "ShADad"
    return zeek_row(T0, duration=seconds, conn_state=state, history=history, **sizes, **{"id.orig_p": port})


INTERIM, FINAL = [total(600), total(1800), total(600, port=50_001)], [total(2000, "SF")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("joined", [True, False], ids=["cat", "two files"])
@pytest.mark.parametrize(("first", "second"), list(itertools.product([zeek_tsv, json_lines], repeat=2)))
def test_running_totals_beside_the_final_row_count_once(replay, first, second, joined, order):
    texts = [first(INTERIM).encode(), second(FINAL).encode()][::order]
    flows = replay(*([b"".join(texts)] if joined else texts))[1]
    assert listed(flows) == listed(replay(zeek_tsv([INTERIM[2], *FINAL]).encode())[1])


def parsed(rows):
    return concat(list(LogParser(Tally()).feed(zeek_tsv(rows).encode())))


@pytest.mark.parametrize("rows", list(itertools.permutations([*INTERIM[:2], *FINAL])))
def test_running_totals_further_apart_than_the_horizon_count_once(rows):
    reorder = Reorder(0, Connections(Tally()))
    flows = concat([reorder.add(parsed([row])).flows for row in rows])
    assert (flows["spkts"].sum(), flows["dpkts"].sum(), flows["sbytes"].sum()) == (2000, 4000, 180_000)
    assert (flows["traits"] & Trait.CONTINUES > 0).tolist() == [False] + [True] * (len(flows) - 1)


def packet_row(time, port=50_000, *, back=False, turned=False):
    row = zeek_row(time, duration=None, conn_state="OTH", service=None, orig_bytes=None, resp_bytes=None)
    row |= {"id.orig_p": port, "id.resp_h": CLOUD.ip, "history": "^d" if back else "A"}
    row |= {"orig_pkts": 1 - back, "orig_ip_bytes": 0 if back else 52}
    row |= {"resp_pkts": int(back), "resp_ip_bytes": 1500 * back}
    if back and turned:
        row |= {"id.orig_h": CLOUD.ip, "id.orig_p": 443, "id.resp_h": CAMERA.ip, "id.resp_p": port}
        row |= {"history": "D", "orig_pkts": 1, "orig_ip_bytes": 1500, "resp_pkts": 0, "resp_ip_bytes": 0}
    return row


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_a_stream_that_is_logged_packet_by_packet_is_one_flow(replay, turned, first):
    rows = [packet_row(T0 + n // 2 / 50, back=n % 3 > 0, turned=turned) for n in range(first, first + 1800)]
    source, (flow,) = replay(zeek_tsv(rows).encode())
    assert (ends(flow), counts(flow)) == ((CAMERA.ip, 50_000, CLOUD.ip, 443), (600, 1200))
    assert (flow["dbytes"], flow["state"], source.tally.flows) == (1_800_000, FlowState.CON, 1)


def test_a_long_stream_of_rows_is_told_each_minute_and_a_pause_ends_it(replay):
    rows = [packet_row(T0 + n, back=n % 2 > 0) for n in (*range(150), 400, 401)]
    flows = replay(zeek_tsv(rows).encode())[1]
    assert (flows["spkts"] + flows["dpkts"]).tolist() == [60, 60, 30, 2]
    assert (flows["traits"] & Trait.CONTINUES > 0).tolist() == [False, True, True, False]


def test_an_ack_flood_beside_such_a_stream_is_the_only_incident(tmp_path):
    stream = [packet_row(T0 + n / 100, back=n % 3 > 0) for n in range(1800)]
    flood = [
        packet_row(T0 + n / 100, 20_000 + n) | {"id.orig_h": HUB.ip, "orig_ip_bytes": 40} for n in range(1800)
    ]
    (tmp_path / "conn.log").write_text(zeek_tsv(stream + flood))
    found = [(each.kind, str(each.src_ip)) for each in redshank.scan(tmp_path / "conn.log")]
    assert found == [("flood", HUB.ip)]


@pytest.mark.parametrize("place", [0, 100, 200])
@pytest.mark.parametrize(
    "wrong",
    [{"ts": 40}, {"ts": T0 + 5 * YEAR}, {"duration": 5 * YEAR}, {"ts": 40, "duration": T0}],
    ids=["1970", "ahead", "ends ahead", "starts in 1970"],
)
@pytest.mark.parametrize("files", [1, 2])
def test_a_few_wrong_stamps_move_no_clock_and_lose_no_row(replay, files, wrong, place):
    rows = [zeek_row(T0 + n, **{"id.orig_p": n}) for n in range(200)]
    rows[place:place] = [zeek_row(T0 + place, **{"id.orig_p": 900 + n}) | wrong for n in range(3)]
    flows = replay(*(zeek_tsv(rows[n::files]).encode() for n in range(files)))[1]
    assert len(flows) == 203
    assert T0 - 1 <= flows["start"].min() / SECOND <= flows["released"].max() <= T0 + 201
    right = flows[flows["sport"] < 900]
    assert (right["released"] == T0 + 1 + right["sport"]).all()


@pytest.mark.parametrize(
    "days",
    [[0] * 90 + [60] * 10, list(range(0, 300, 3)), [0, 3, 0, 0, 3, 0, 0, 0, 3, 0] * 10],
    ids=["silence", "sparse", "sorted by address"],
)
def test_rows_that_are_truly_days_apart_keep_their_times(replay, days):
    rows = [zeek_row(T0 + day * 86_400 + n, **{"id.orig_p": n}) for n, day in enumerate(days)]
    flows = replay(zeek_tsv(rows).encode())[1]
    assert (flows["start"] // SECOND).tolist() == sorted(row["ts"] for row in rows)


def ending_at(seconds):
    flows = np.zeros(len(seconds), METERED)
    flows["start"] = flows["end"] = np.array(seconds) * SECOND
    return flows


@pytest.mark.parametrize("steps", [(-7200, 0), (-T0, 0), (-T0, T0), (3 * 86_400, 0)])
def test_a_long_logs_clock_may_step_either_way(steps):
    part = HORIZON_ROWS + 40_000
    seconds = T0 + np.arange(3 * part) / 100 + np.repeat(np.cumsum([0, *steps]), part)
    batches = list(in_order(iter([ending_at(seconds)]), Tally()))
    flows = concat([batch.flows for batch in batches])
    assert len(flows) == 3 * part
    assert (np.diff(flows["released"]) >= 0).all()
    assert np.ptp(flows["released"]) == pytest.approx(3 * part / 100 + max(steps[0], 0), abs=60)
    assert (steady_ends(flows) // SECOND == flows["released"]).all()


def arrive(writers_error, our_error=lambda _: 0):
    """A row a second. Each must be released within three, on a clock that goes evenly on."""
    arrivals, parts = Arrivals(Tally()), [no_flows()]
    for n in range(40):
        batch = arrivals.add(ending_at([T0 + n + writers_error(n)]), int(T0 + n + our_error(n)) * SECOND)
        parts.append(batch.flows)
        assert n < 3 or (abs(batch.watermark - T0 - n) <= 2 and len(concat(parts)) >= n - 3)
    return concat([*parts, arrivals.finish().flows])


@pytest.mark.parametrize("rows", [range(1), range(10, 13), range(20, 40), range(40)], ids=str)
@pytest.mark.parametrize("error", [-T0, 5 * YEAR], ids=["1970", "ahead"])
def test_live_rows_with_an_impossible_time_are_released_as_they_come(error, rows):
    flows = arrive(lambda n: error * (n in rows))
    assert len(flows) == 40
    assert (abs(steady_ends(flows) // SECOND - flows["released"]) <= 3).all()


@pytest.mark.parametrize("step", [-3600, -YEAR])
def test_live_rows_go_on_when_both_clocks_are_set_back(step):
    assert len(arrive(*[lambda n: step * (n >= 20)] * 2)) == 40


def test_our_own_clock_may_be_wrong_for_a_moment():
    assert len(arrive(lambda _: 0, lambda n: 5 * YEAR * (10 <= n < 15))) == 40
