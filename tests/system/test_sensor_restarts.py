"""A sensor that starts, is killed and comes back loses nothing, or says what it has lost."""

import gzip
import sys

import pytest

from tests.sensors.builders import T0, zeek_row, zeek_tsv
from tests.system.network import Network, ports_reported

# The real command, whose kernels take until a file appears.
SENSOR_THAT_COMPILES = """
import os, time
from redshank.cli import main
from sensors.service import run

warm_up = run.warm_up

def slowly(**arguments):
    print("compiling", flush=True)
    while not os.path.exists({done!r}):
        if not arguments["carry_on"]():
            return False
        time.sleep(0.1)
    return warm_up(**arguments)

run.warm_up = slowly
main()
"""


@pytest.mark.parametrize("stopped_meanwhile", [False, True])
def test_what_passes_while_a_first_start_compiles_is_captured(system, stopped_meanwhile):
    system.create_topics()
    network, done = Network(system, "home"), system.folder / "compiled"
    sensor = network.start_sensor(program=[sys.executable, "-c", SENSOR_THAT_COMPILES.format(done=str(done))])
    system.until(lambda: "compiling" in sensor.log.read_text())
    network.connect_to(range(100, 200))
    if stopped_meanwhile:
        sensor.popen.terminate()
        system.until(lambda: "compiling on" in sensor.log.read_text())
        network.connect_to(range(200, 210))
        done.touch()
    else:
        done.touch()
        system.until(lambda: sensor.events("started"))
        network.connect_to(range(200, 210))
        sensor.popen.terminate()
    assert sensor.wait() == 0
    assert sorted(ports_reported(system, "home")) == list(range(100, 210))


def test_a_scan_in_a_followed_log_is_one_incident_through_restarts_and_a_lost_log_is_told(system):
    system.create_topics()
    system.start_workers()
    log, rows = system.folder / "conn.log", 0
    probe = {"conn_state": "S0", "history": "S", "service": None, "duration": None, "orig_pkts": 1}
    probe |= {"resp_pkts": 0, "orig_bytes": 0, "resp_bytes": 0, "orig_ip_bytes": 44, "resp_ip_bytes": 0}

    def write(count):
        nonlocal rows
        ports = range(rows + 1, rows + count + 1)
        with log.open("a") as file:
            file.write(zeek_tsv([zeek_row(T0 + at / 20, **probe, **{"id.resp_p": at}) for at in ports]))
        rows += count

    def follow():
        sensor = system.start("sensor", "--follow", log, "--segment", "home")
        system.until(lambda: sensor.events("started") and sensor.metric("redshank_sensor_flows_total"))
        return sensor

    def losses_fail_the_check(*arguments):
        result = system.run("status", "--check", *arguments)
        assert "log were gone or damaged" in result.stdout
        return result.returncode == 1

    write(2000)
    assert follow().stop() == 0
    system.until(lambda: system.scored("home") == rows and system.revisions("home"))
    write(30_000)
    follow().kill()
    write(1000)
    log.with_name("conn.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    write(1000)
    sensor = follow()
    system.until(lambda: system.scored("home") >= rows)
    assert sensor.stop() == 0
    system.until(lambda: system.sensors("home")[0].ended)
    assert system.scored("home") == rows
    (incident,) = system.incidents("home").values()
    assert (incident["kind"], incident["status"] == "closed") == ("scan", False)

    log.unlink()
    write(100)
    assert follow().stop() == 0
    write(100)
    follow()
    system.until(lambda: system.scored("home") == rows and not system.sensors("home")[0].ended)
    assert losses_fail_the_check()
    system.until(lambda: not losses_fail_the_check("--acknowledge"))
