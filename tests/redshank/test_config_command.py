import os
import subprocess
import sys
import tomllib

import pytest

from benchmarks.deployment import free_port
from redshank.settings import Settings, load_settings
from tests.command import redshank


def test_show_prints_settings_that_read_back_the_same(tmp_path):
    (tmp_path / "in.toml").write_text(
        '[sensor]\ncapture_filter = "not \\"x\\""\nvlan_segments = {10 = "doors"}\n'
    )
    (tmp_path / "out.toml").write_text(redshank("config", "show", "--config", tmp_path / "in.toml").stdout)
    assert (
        load_settings(tmp_path / "out.toml").model_dump() == load_settings(tmp_path / "in.toml").model_dump()
    )
    assert tomllib.loads((tmp_path / "out.toml").read_text()).keys() == Settings.model_fields.keys()


def test_no_secret_is_shown_even_in_an_error(tmp_path):
    login = os.environ | {"REDSHANK_KAFKA__PASSWORD": "hunter2"}
    (tmp_path / "typo.toml").write_text('[kafka]\npasword = "hunter2"\n')
    results = [
        redshank("config", "show", env=login | {"REDSHANK_KAFKA__USERNAME": "me"}),
        redshank("config", "show", env=login),
        redshank("config", "show", "--config", tmp_path / "typo.toml"),
        redshank("config", "show", "--brokers", "kafka://me:hunter2@127.0.0.1:9092"),
    ]
    assert [result.returncode for result in results] == [0, 2, 2, 2]
    assert 'password = "**********"' in results[0].stdout
    assert not [result for result in results if "hunter2" in result.stdout + result.stderr]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[kafka]\nbrokers = 'kafka.example:9092'", "not on loopback"),
        ("[kafka]\nbrokers = 'kafka.example'", "HOST:PORT"),
        ("[kafka]\ntls = true\nca_file = 'absent.pem'", "kafka.ca_file absent.pem: No such file"),
        ("[kafka]\nusername = 'me'\npassword_file = 'absent'", "absent: No such file"),
        ("[sensor]\nvlan_segments = {5000 = 'x'}", "sensor.vlan_segments"),
        ("home_net = []", "bad.toml: unknown setting home_net (did you mean home_net under [sensor]?)"),
        ("[sensor]\nhome-net = []", "unknown setting sensor.home-net (did you mean home_net?)"),
        ("[sensor", "bad.toml: not valid TOML: "),
        ("[detector]\nmodel = 'absent'", "model absent"),
    ],
)
def test_check_names_what_is_wrong_in_one_line(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    result = redshank("config", "check", "--config", tmp_path / "bad.toml")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr


def test_check_passes_the_defaults():
    assert redshank("config", "check").stdout == "The settings are valid.\n"


def test_a_command_gives_up_on_a_broker_that_is_not_there():
    address = f"127.0.0.1:{free_port()}"
    result = redshank(
        "status", "--brokers", address, env=os.environ | {"REDSHANK_KAFKA__TIMEOUT_SECONDS": "1"}
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"no answer from Kafka at {address}" in result.stderr


def test_the_sensor_loads_no_model_runtime():
    code = "import sys, redshank.commands.sensor; print({'onnxruntime', 'torch', 'faust'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
