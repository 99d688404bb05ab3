from collections import Counter

import numpy as np
import pytest

from redshank_core.addresses import Networks, parse_address
from redshank_core.errors import InputError
from redshank_core.feedback.actions import undo
from redshank_core.flows import FLOW, SECOND
from tests.redshank_core.feedback.builders import NIGHT, incident, mark
from tests.trainer.builders import made_up_rows
from trainer.service.datasets import gather, presumed_benign
from trainer.service.reservoir import Reservoir
from trainer.service.settings import RetrainerSettings

HOME, HOUR, START = Networks(["10.0.0.0/8"]), 3600, int(NIGHT.timestamp())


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
        rows = presumed_benign(reservoir.rows(), clocks, incidents, feedback, RetrainerSettings())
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


def test_the_latest_flows_are_held_out_and_marks_give_their_labels(reservoir):
    add(reservoir, "hall", "10.0.0.1", range(1000, 1100))
    feedback = [
        mark(incident(id=name), attack, category=category, examples=[[number] * 42])
        for name, attack, category, number in (
            ("a", True, "worms", 7001),
            ("b", False, None, 7002),
            ("c", True, None, 7003),
        )
    ]
    datasets = gather(made_up_rows(200), reservoir.rows(), feedback, RetrainerSettings(min_rows=100))
    first, category = datasets.training.values[:, 0], datasets.training.category
    assert set(datasets.later_benign[:, 0]) == set(range(1080, 1100))
    assert set(first[first >= 1000]) == {*range(1000, 1080), 7001, 7002}
    assert (set(category[first == 7001]), set(category[first == 7002])) == ({9}, {0})
    with pytest.raises(InputError, match="only 100 flows"):
        gather(made_up_rows(200), reservoir.rows(), [], RetrainerSettings())
