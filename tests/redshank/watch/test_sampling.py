import errno
import os

import pytest

from redshank.pipeline import read_features
from redshank.settings import Settings
from redshank.watch.sampling import Sampling
from redshank_core.features import FeatureBatch
from trainer.service.reservoir import SAMPLES, Reservoir


@pytest.fixture
def sampling(tmp_path, capture):
    sampling = Sampling(Settings(watch={"state_dir": tmp_path, "sample_flows": 50}))
    sampling.add("default", FeatureBatch.join(list(read_features([str(capture)]))), 1)
    return sampling


def test_a_full_disk_stops_nothing_and_the_sample_is_saved_later(sampling, tmp_path, monkeypatch):
    def write_table(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr("pyarrow.parquet.write_table", write_table)
        sampling.save()
    assert not list(tmp_path.iterdir())
    sampling.save()
    assert len(Reservoir(tmp_path / SAMPLES, 50, 60).rows()) == 50


def test_only_its_owner_reads_the_sample(sampling, tmp_path):
    sampling.save()
    assert (tmp_path / SAMPLES).stat().st_mode & 0o777 == 0o600
