import pytest

from redshank_core.flows import concat
from sensors.replay import Replay
from sensors.settings import SensorSettings


@pytest.fixture
def replay(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{index}.pcap" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        source = Replay([str(path) for path in paths], SensorSettings())
        return source, concat([batch.flows for batch in source.batches()])

    return read
