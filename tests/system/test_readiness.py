import urllib.error
from contextlib import closing, suppress

from benchmarks.deployment import free_port
from redshank_core.rollout.signing import generate_key
from tests.system.system import System


def test_no_service_is_ready_without_a_broker(tmp_path):
    with closing(System(f"127.0.0.1:{free_port()}", tmp_path)) as system:
        system.settings["MODELS__TRUSTED_KEYS"] = generate_key(tmp_path / "key")
        system.settings |= {"CONSOLE__STATE_DIR": tmp_path / "console", "CONSOLE__PORT": free_port()}
        for command in (
            ("sensor", "--follow", tmp_path / "conn.log"),
            ("extractor",),
            ("detector",),
            ("retrainer", "--key", tmp_path / "key"),
            ("console",),
            ("alerts", "forward", "--to", tmp_path / "alerts.json"),
        ):
            port = free_port()
            service = system.start(*command, env=system.environment({"MONITORING__PORT": port}))

            def answer(path):
                with suppress(urllib.error.URLError):
                    return service.get(path, port)  # noqa: B023

            status, body = system.until(lambda: answer("/healthz"))
            assert (status, "Kafka" in body, answer("/livez")[0]) == (503, True, 200), command
            service.kill()
