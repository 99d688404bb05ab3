from contextlib import closing

import pytest

from benchmarks.one_box import Box
from redshank.synthetic.example import SECONDS, START, example_packets
from redshank.synthetic.packets import pcap


@pytest.fixture
def box(tmp_path):
    with closing(Box(tmp_path)) as box:
        box.environment |= {
            "REDSHANK_MONITORING__STATUS_SECONDS": "0.2",
            "REDSHANK_FORWARD__HEALTH_AFTER_SECONDS": "0",
        }
        yield box
    for process in box.processes:
        # Shown only if the test has failed.
        print(f"--- {process.log.name}\n{process.log.read_text()[-6000:]}")


@pytest.fixture(scope="session")
def packets():
    """The example twice in a row, so that incidents are open where it is cut, and again two days later."""
    return [packet for start in (0, SECONDS, 2 * 86_400) for packet in example_packets(START + start)]


@pytest.fixture(scope="session")
def capture(packets, tmp_path_factory):
    path = tmp_path_factory.mktemp("watch") / "traffic.pcap"
    path.write_bytes(pcap(packets))
    return path
