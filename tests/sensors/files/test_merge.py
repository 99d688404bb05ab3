"""Several files, or the runs of one, as one stream in time order."""

import gzip
import lzma
import resource

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Packet, pcap
from redshank_core.compression import zstd
from redshank_core.flows import SECOND, concat
from sensors.files import merge
from sensors.files.merge import Order, Timeline, merge_by_time
from tests.command import redshank
from tests.sensors.builders import CAMERA, CLOUD, T0, listed, write, zeek_row, zeek_tsv, zipped

YEAR = 365 * 86_400
ROW = np.dtype([("time", "i8"), ("file", "i8"), ("place", "i8")])


def merged(files, size):
    timelines = []
    for number, times in enumerate(files):
        rows = np.array([(time * SECOND, number, place) for place, time in enumerate(times)], ROW)
        timelines.append(Timeline(min(times) * SECOND, iter(np.split(rows, range(size, len(rows), size)))))
    return concat(list(merge_by_time(timelines, Order("time", 2 * SECOND))))


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.integers(0, 100) | st.integers(0, 2**31), min_size=1), min_size=1, max_size=30),
    st.integers(1, 5),
)
def test_whatever_the_stamps_every_row_comes_once_in_its_files_order(files, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merge, "MAX_OPEN", 3)
        rows, in_order = merged(files, size), merged(list(map(sorted, files)), size)
    for number, times in enumerate(files):
        assert rows["place"][rows["file"] == number].tolist() == list(range(len(times)))
    assert (in_order["time"] // SECOND).tolist() == sorted(time for times in files for time in times)


def tap(times):
    exchanges = [datagrams(time, CAMERA, 5000 + n, CLOUD, 53, b"q", b"a") for n, time in enumerate(times)]
    return map(list, zip(*exchanges, strict=True))


def paired(flows):
    return flows[["spkts", "dpkts"]].tolist().count((1, 1))


@pytest.mark.parametrize("place", [0, 50, 300])
@pytest.mark.parametrize("wrong", [40, T0 + 5 * YEAR], ids=["1970", "ahead"])
def test_a_few_wrong_stamps_in_one_file_do_not_unpair_a_tap(replay, place, wrong):
    requests, replies = tap(T0 + np.arange(300))
    requests[place:place] = [datagrams(wrong + n, CAMERA, 99, CLOUD, 99, b"%d" % n)[0] for n in range(3)]
    flows = replay(pcap(requests), pcap(replies))[1]
    assert (paired(flows), flows["spkts"].sum()) == (300, 303)
    assert T0 - 5 <= flows["released"].min() <= flows["released"].max() <= T0 + 305


@pytest.mark.parametrize("step", [-YEAR, -3600, -30, 3600, YEAR])
def test_a_real_step_in_both_files_does_not_unpair_a_tap(replay, step):
    requests, replies = tap(T0 + np.arange(600) + step * (np.arange(600) >= 300))
    flows = replay(pcap(requests), pcap(replies))[1]
    assert (paired(flows), len(flows)) == (600, 600)
    assert np.ptp(flows["released"]) <= 600 + max(step, 0)


def slow_talk(port, start=T0, rounds=20):
    talk = Connection(start, CAMERA, port, CLOUD, 443).open()
    for _ in range(rounds):
        talk.ask(b"x" * 1000).answer(b"y" * 1000).wait(2)
    return talk.close().packets


def by_direction(packets):
    return sorted(packets, key=lambda packet: packet.frame[6:12] != CAMERA.hardware)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("turn", [1, -1], ids=["client first", "server first"])
@pytest.mark.parametrize("count", [1, 80])
def test_a_file_that_holds_one_direction_after_the_other_gives_whole_connections(replay, count, turn, pack):
    packets = sorted(packet for n in range(count) for packet in slow_talk(40_000 + n, T0 + 3.01 * n))
    stored = sorted(packets, key=lambda packet: turn * (packet.frame[6:12] != CAMERA.hardware))
    source, flows = replay(pack(pcap(stored)))
    assert listed(flows) == listed(replay(pcap(packets))[1])
    assert (len(flows), source.tally.clock_steps) == (count, 0)


def test_connections_that_are_each_stored_by_direction_are_whole(replay):
    talks = [slow_talk(40_000 + n, T0 + 7.01 * n) for n in range(25)]
    flows = replay(pcap(packet for talk in talks for packet in by_direction(talk)))[1]
    assert listed(flows) == listed(replay(pcap(sorted(packet for talk in talks for packet in talk)))[1])


def test_a_step_back_in_a_capture_of_one_direction_is_still_the_clocks(replay):
    sent = [packet for packet in slow_talk(40_000) if packet.frame[6:12] == CAMERA.hardware]
    source, flows = replay(pcap([*sent[:20], *(Packet(time - 15, frame) for time, frame in sent[20:])]))
    assert (len(flows), source.tally.clock_steps, flows["sloss"].sum()) == (1, 1, 0)


def few_handles():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def test_300_overlapping_files_of_each_kind_take_few_file_handles(tmp_path):
    packers = [bytes, gzip.compress, zstd.compress, lzma.compress, lambda content: zipped({"a": content})]
    files = {}
    for n in range(300):
        talks = (datagrams(T0 + k + n / 400, CAMERA, 5000 + n, CLOUD, 2000 + k, b"q", b"a") for k in range(5))
        rows = [zeek_row(T0 + k, **{"id.orig_p": 5000 + n, "id.resp_p": k}) for k in range(5)]
        files[f"{n}.pcap"] = packers[n % 5](pcap(packet for talk in talks for packet in talk))
        files[f"{n}.log"] = packers[n % 5](zeek_tsv(rows).encode())
    write(tmp_path, files)
    result = redshank("features", tmp_path, preexec_fn=few_handles)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 1 + 3000), result.stderr
    assert "3,000 packets, 1,500 records, 3,000 flows" in result.stderr


def test_no_more_inputs_are_open_than_the_limit():
    now_open, most = 0, 0

    def batches(number):
        nonlocal now_open, most
        now_open += 1
        most = max(most, now_open)
        for second in range(3):
            rows = np.zeros(2000, ROW)
            rows["time"] = second * SECOND + np.arange(2000) * 1000 + number
            yield rows
        now_open -= 1

    rows = concat(list(merge_by_time([Timeline(n, batches(n)) for n in range(300)], Order("time", SECOND))))
    assert (len(rows), most) == (300 * 6000, merge.MAX_OPEN)
    assert (np.diff(rows["time"]) > 0).all()
