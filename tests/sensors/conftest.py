import pytest

from tests.sensors.builders import read_paths


@pytest.fixture
def replay(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{index}.pcap" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return read_paths(*paths)

    return read
