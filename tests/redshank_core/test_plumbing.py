import io

import numpy as np
import pytest

from redshank_core.addresses import Networks, format_address, parse_address
from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.flows import FLOW
from redshank_core.state import decode_state, encode_state
from tests.sensors.builders import listed


def test_networks_hold_both_ip_versions():
    inside = ["192.168.1.255", "2001:db8::1", "10.0.0.1"]
    outside = ["192.168.2.0", "2001:db9::1", "::a00:1"]
    hi, lo = np.array([parse_address(text) for text in inside + outside], np.uint64).T
    networks = Networks(["192.168.1.7/24", " 2001:DB8::/32", "10.0.0.1"])
    assert networks.contains(hi, lo).tolist() == [True] * 3 + [False] * 3
    assert list(map(format_address, hi, lo)) == inside + outside


def test_state_survives_its_encoding():
    flows = np.ones(3, FLOW)
    state = decode_state(encode_state({"nested": [{"flows": flows}], "count": np.int64(4), "name": "é"}))
    assert listed(state["nested"][0]["flows"]) == listed(flows)
    assert (state["nested"][0]["flows"].dtype, state["count"], state["name"]) == (FLOW, 4, "é")


def test_a_key_from_the_network_is_never_taken_for_an_array():
    state = {"skipped": {"$array": 1}, "names": {"$array": "a0"}}
    assert decode_state(encode_state(state)) == state


def test_a_pickle_inside_a_state_is_refused():
    buffer = io.BytesIO()
    np.savez(buffer, document=np.array([{"version": 1}], object))
    with pytest.raises(InputError, match="not a saved Redshank state"):
        decode_state(buffer.getvalue())


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_whole(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
