"""One real broker for the whole run, and topics of their own for each test."""

import shutil
from contextlib import closing

import pytest

from benchmarks.deployment import Broker, free_port
from tests.system.certificates import Authority
from tests.system.system import TEST_BROKER, System, Traffic


class SecurableBroker(Broker):
    """Beside its plain listener, where anyone may do anything, it has two that enforce ACLs."""

    def __init__(self, folder):
        self.authority = Authority("test authority")
        self.ca_file = folder / "ca.pem"
        self.ca_file.write_bytes(self.authority.pem)
        (folder / "broker.pem").write_bytes(b"".join(self.authority.issue("broker")))
        port, controller = free_port(), free_port()
        self.scram_address, self.mutual_address = (f"127.0.0.1:{free_port()}" for _ in range(2))
        listeners = f"CLIENTS://127.0.0.1:{port},SCRAM://{self.scram_address},MUTUAL://{self.mutual_address}"
        login = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        protocols = "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT,SCRAM:SASL_SSL,MUTUAL:SSL"
        properties = {
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": protocols,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.scram.scram-sha-512.sasl.jaas.config": login,
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:CN=trusted",
        }
        extra = [f"--set={key}={value}" for key, value in properties.items()]
        super().__init__(folder, f"--controllers={controller}", *TEST_BROKER, *extra, port=port)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if missing := [tool for tool in ("java", "mvn") if not shutil.which(tool)]:
        pytest.skip(f"the system tests need {' and '.join(missing)}")
    folder = tmp_path_factory.mktemp("broker")
    broker = SecurableBroker(folder)
    try:
        broker.wait_ready()
        yield broker
    finally:
        broker.process.kill()
        shutil.rmtree(folder)


@pytest.fixture
def system(broker, tmp_path):
    with closing(System(broker.address, tmp_path)) as system:
        yield system
    for process in system.processes:
        # Shown only if the test has failed.
        print(f"--- {process.log.name}\n{process.log.read_text()[-6000:]}")


@pytest.fixture(scope="session")
def traffic(tmp_path_factory):
    return Traffic(tmp_path_factory.mktemp("traffic"))
