from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

from redshank_core.addresses import Networks, parse_address
from redshank_core.errors import InputError
from redshank_core.feedback.actions import undo
from redshank_core.flows import FLOW, SECOND
from redshank_core.model.inputs import CONTENT_NAMES, model_inputs, widened
from tests.redshank_core.feedback.builders import incident, mark
from tests.trainer.service.builders import HOUR, START, samples
from trainer.service.reservoir import Reservoir, inputs_of
from trainer.service.site import sort_flows

HOME = Networks(["10.0.0.0/8"])


def add(reservoir, segment, device, seconds, answered=True, stored=0):
    """A flow at each of these seconds after START, which is also its first feature."""
    flows, values = np.zeros(len(seconds), FLOW), np.ones((len(seconds), 42))
    flows["start"] = flows["end"] = (START + np.array(seconds)) * SECOND
    flows["src_lo"] = parse_address(device)[1] + (0 if answered else np.arange(len(seconds)))
    flows["spkts"], flows["dpkts"], values[:, 0] = 1, answered, seconds
    reservoir.add(segment, HOME, flows, values, stored)


@pytest.fixture
def reservoir(tmp_path):
    return Reservoir(tmp_path / "samples.parquet", 300, 1000)


def test_segments_and_devices_share_the_room_and_forged_sources_count_as_one(reservoir):
    add(reservoir, "hall", "10.0.0.1", range(5000))
    add(reservoir, "hall", "10.0.0.2", range(20))
    add(reservoir, "hall", "10.9.0.0", range(5000), answered=False)
    add(reservoir, "yard", "10.0.0.1", range(900))
    rows = reservoir.rows()
    shares = Counter(zip(rows["segment"].tolist(), (rows["device"] & 255).tolist(), strict=True))
    assert shares == {(b"hall", 0): 65, (b"hall", 1): 65, (b"hall", 2): 20, (b"yard", 1): 150}


def test_a_repeated_flow_is_kept_once_and_an_old_one_goes(reservoir):
    for _ in range(2):
        add(reservoir, "hall", "10.0.0.1", range(50))
    assert len(reservoir.rows()) == 50
    add(reservoir, "hall", "10.0.0.1", range(50, 60), stored=1001)
    assert len(reservoir.rows()) == 10


def test_the_file_holds_rows_and_offsets_together(reservoir, tmp_path):
    path = tmp_path / "samples.parquet"
    reservoir.save()
    assert not len(Reservoir(path, 300, 1000).rows())
    add(reservoir, "hall", "10.0.0.1", range(50))
    reservoir.offsets[3] = 17
    reservoir.save()
    again = Reservoir(path, 300, 1000)
    assert (again.rows().tobytes(), again.offsets, again.clocks) == (
        reservoir.rows().tobytes(),
        {3: 17},
        reservoir.clocks,
    )
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="delete it"):
        Reservoir(path, 300, 1000)


def test_benign_is_presumed_only_after_the_delay_and_away_from_incidents(reservoir):
    for device in ("10.0.0.5", "10.0.0.6"):
        add(reservoir, "hall", device, range(-5 * HOUR, 30 * HOUR, HOUR))

    def hours(*incidents, feedback=(), clocks=reservoir.clocks):
        settled = {segment: clock - 24 * HOUR for segment, clock in clocks.items()}
        rows = sort_flows(reservoir.rows(), settled, incidents, feedback, 1).benign
        return [set(rows["values"][rows["device"] & 255 == host, 0] // HOUR) for host in (5, 6)]

    old, near = set(range(-5, 6)), {-1, 0, 1}
    assert hours() == hours(incident(segment="yard")) == [old, old]
    assert hours(clocks={}) == [set(), set()]
    assert hours(incident()) == [old - near, old]
    assert hours(incident(src_ip=None)) == [old - near, old - near]
    assert hours(incident(status="open")) == [set(range(-5, -1)), old]
    cleared = [mark(incident(), attack=False)]
    assert hours(incident(), feedback=cleared) == [old, old]
    assert hours(incident(), feedback=[*cleared, undo(cleared, "a1", "bob")]) == [old - near, old]


def test_an_incidents_two_hosts_are_never_trusted_with_each_other():
    hours = range(-9 * HOUR, 9 * HOUR, HOUR)
    rows = np.concatenate(
        [samples(hours, "10.0.0.5", dst_lo=parse_address(peer)[1]) for peer in ("8.8.4.4", "8.8.8.8")]
    )
    site = sort_flows(rows, {"hall": np.inf}, [incident(dest_ip="8.8.8.8")], [], 1)
    assert set(site.benign["dst_lo"] & 255) == {4} and (len(site.benign), len(site.suspect), site.near) == (
        15,
        1,
        21,
    )


def test_all_inputs_are_saved_and_those_that_the_first_release_lacked_are_unknown(reservoir, tmp_path):
    flows, path = np.zeros(3, FLOW), tmp_path / "samples.parquet"
    flows["first_sizes"][:, 0], flows["dport"], flows["src_signs"][2] = 700, [80, 81, 82], 1
    flows["src_lo"], flows["dst_lo"] = (
        [parse_address(each)[1] for each in side]
        for side in (("10.0.0.1", "8.8.8.8", "10.0.0.1"), ["10.0.0.2"] * 3)
    )
    reservoir.add("hall", HOME, flows, np.ones((3, 42)), 0)
    reservoir.save()
    rows = Reservoir(path, 300, 1000).rows()
    np.testing.assert_allclose(inputs_of(rows), model_inputs(np.ones((3, 42)), flows), atol=1e-3)
    assert rows["doubtful"].tolist() == [False, True, True]
    table = pq.read_table(path)
    added = [
        name
        for name in table.column_names
        if name in ("dport", "doubtful", *CONTENT_NAMES) or "shape" in name
    ]
    pq.write_table(table.drop_columns(added), path)
    np.testing.assert_array_equal(inputs_of(Reservoir(path, 300, 1000).rows()), widened(np.ones((3, 42))))
