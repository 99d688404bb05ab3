import numpy as np

from redshank.history.columns import NOT_KEPT
from redshank.history.reader import read_history
from redshank_core.addresses import Networks
from redshank_core.flows import END_OF_INPUT, MISSING_FIELDS, concat
from sensors.replay import Replay
from sensors.settings import SensorSettings
from tests.redshank.history.builders import HOME, found, lines, series, store
from tests.redshank.output.test_flows import T0, flow, named


def test_segments_come_in_order_of_release_with_their_home_networks(tmp_path):
    flows, other = series(300, 600), Networks(["10.0.0.0/8", "fc00::/7"])
    # These end on one day and are released after some of the next.
    flows["released"][::2] += 3000
    flows = flows[np.argsort(flows["released"], kind="stable")]
    store(tmp_path, flows[100:], home=other)
    store(tmp_path, flows[:100])
    store(tmp_path, series(1), segment="attic")
    stored = list(read_history(tmp_path))
    assert [each.segment for each in stored if each.batch.watermark == END_OF_INPUT] == ["attic", "hall"]
    hall = [each for each in stored if each.segment == "hall"]
    assert concat([each.batch.flows for each in hall])["released"].tolist() == flows["released"].tolist()
    homes = [each.home.cidrs for each in hall for _ in each.batch.flows]
    assert homes == [HOME.cidrs] * 100 + [other.cidrs] * 200
    some = read_history(tmp_path, (T0 + 6005) * 10**6, (T0 + 12_000) * 10**6)
    assert sum(len(each.batch.flows) for each in some) == 11


def test_real_flows_of_every_kind_come_back_with_all_that_is_kept(tmp_path, data):
    captures = [data / "formats", *sorted((data / "corpus").rglob("*.pcap"))[::8]]
    flows = concat([batch.flows for batch in Replay(list(map(str, captures)), SensorSettings()).batches()])
    # On one day, as each day takes a file, and in an order that they come back in.
    flows["end"] = np.arange(len(flows)) * 1000
    flows["start"], flows["released"] = flows["start"] // 1000 * 1000, 1
    store(tmp_path, flows)
    back = concat([each.batch.flows for each in read_history(tmp_path)])
    assert lines(back) == lines(flows)
    assert len(set(flows["family"])) > 1 and len(set(flows["protocol"])) > 10
    lost = {name for group, names in MISSING_FIELDS.items() if group & NOT_KEPT for name in names}
    made_printable = {"names", "dhcp_name", "identity"}
    flows["missing"] |= NOT_KEPT
    kept = set(flows.dtype.names) - lost - made_printable
    assert [name for name in kept if not np.array_equal(flows[name], back[name])] == []


def test_text_that_is_not_utf8_and_codes_of_a_later_sensor_read_as_they_did(tmp_path):
    flows = concat(
        [
            named(b"\xe9" * 256),
            flow(second=1, dhcp_name=b"\xfc\x1b" * 16, proto=218, protocol=200, src_signs=1 << 63),
        ]
    )
    store(tmp_path, flows)
    assert lines(found(tmp_path)) == lines(flows)
