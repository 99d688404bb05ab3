"""Every client over TLS and SCRAM, with just the rights that the docs give its role."""

import json
import re
import secrets

import pytest
from confluent_kafka import admin

from redshank_core.errors import InputError
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.settings import KafkaSettings
from redshank_core.kafka.topics import Topic
from tests.conftest import ROOT
from tests.system.certificates import Authority

ACL_ROW = re.compile(r"^\| ([a-z ]+) \| (topic|group) \| `redshank(\S+)` \| (.+) \|$", re.MULTILINE)
PASSWORD = f"secret-{secrets.token_hex(8)}"


def grants(prefix, user, kind, name, operations):
    pattern = admin.ResourcePatternType.PREFIXED if name.endswith("*") else admin.ResourcePatternType.LITERAL
    for operation in operations.replace("DescribeConfigs", "Describe_Configs").split(", "):
        yield admin.AclBinding(
            kind, prefix + name.rstrip("*"), pattern, f"User:{user}", "*", operation, "allow"
        )


@pytest.fixture
def login(system, broker):
    """The settings for each role's user."""
    rows = ACL_ROW.findall((ROOT / "docs" / "security.md").read_text())
    users = {role: f"{system.prefix}-{role.replace(' ', '-')}" for role, *_ in rows}
    client = system.cluster.admin
    system.cluster.describe(Topic.FLOWS)
    acls = [acl for role, *rule in rows for acl in grants(system.prefix, users[role], *rule)]
    scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
    accounts = [admin.UserScramCredentialUpsertion(user, scram, PASSWORD.encode()) for user in users.values()]
    for request in (lambda: client.create_acls(acls), lambda: client.alter_user_scram_credentials(accounts)):
        assert not [answer.exception() for answer in request().values() if answer.exception()]
    system.until(
        lambda: (
            not any(
                each.exception()
                for each in client.describe_user_scram_credentials([users["operator"]]).values()
            )
        )
    )
    secure = {"KAFKA__BROKERS": broker.scram_address, "KAFKA__TLS": True, "KAFKA__CA_FILE": broker.ca_file}
    secure |= {"KAFKA__PASSWORD": PASSWORD, "MONITORING__LOG_LEVEL": "debug"}
    return {role: secure | {"KAFKA__USERNAME": user} for role, user in users.items()}


def test_each_role_works_with_its_least_rights_and_no_secret_shows(system, login, traffic):
    results = [system.run("topics", "create", "--partitions", 1, settings=login["operator"])]
    workers = [system.start(role, env=system.environment(login[role])) for role in ("extractor", "detector")]
    system.start(
        "sensor", "--read", traffic.short, "--segment", "home", env=system.environment(login["sensor"])
    )
    system.agrees_with_scan("home", traffic.short)
    system.wait_for_checkpoints()
    assert [worker.stop() for worker in workers] == [0, 0]

    tail = system.run(
        "alerts", "tail", "--from-start", "--no-follow", "--format", "json", settings=login["alert reader"]
    )
    assert list(map(json.loads, tail.stdout.splitlines())) == system.revisions("home")
    commands = ("status",), ("rejects", "list"), ("config", "show"), ("config", "check", "--connect")
    results += [system.run(*command, settings=login["operator"]) for command in commands]
    assert [result.stderr for result in results if result.returncode] == []
    said = [each.stdout + each.stderr for each in results] + [
        each.log.read_text() for each in system.processes
    ]
    assert not [text for text in said if PASSWORD in text]


def test_a_sensor_can_write_flows_and_nothing_else(system, login):
    system.create_topics()
    given = {
        name.removeprefix("KAFKA__").lower(): value
        for name, value in login["sensor"].items()
        if "KAFKA" in name
    }
    connection = Connection(KafkaSettings(**given, topic_prefix=system.prefix, timeout_seconds=120))

    def write(topic):
        producer = Producer(connection)
        producer.send(Outgoing(topic, "key", b"value"))
        producer.flush()

    write(Topic.FLOWS)
    for topic in Topic:
        if topic is not Topic.FLOWS:
            with pytest.raises(InputError, match=r"(?i)authorization"):
                write(topic)
    with pytest.raises(InputError, match="ACLs do not let this user read"):
        list(Reader(connection, Topic.FLOWS).read(0, 0, 1))
    for command in (("alerts", "tail", "--from-start", "--no-follow"), ("status",), ("detector",)):
        result = system.run(*command, settings=login["sensor"])
        assert (result.returncode, "ACLs do not let this user" in result.stderr) == (2, True)


def test_a_wrong_password_or_an_unknown_authority_is_refused_by_name(system, login, traffic, tmp_path):
    (tmp_path / "other.pem").write_bytes(Authority("another").pem)
    mistakes = {
        "Authentication failed": {"KAFKA__PASSWORD": "wrong"},
        "certificate verify failed": {"KAFKA__CA_FILE": tmp_path / "other.pem"},
    }
    commands = ("extractor",), ("sensor", "--read", traffic.short)
    runs = [
        (cause, system.start(*command, env=system.environment(login["sensor"] | mistake)))
        for cause, mistake in mistakes.items()
        for command in commands
    ]
    for cause, process in runs:
        assert process.wait() == 2
        assert cause in process.log.read_text().splitlines()[-1]


def test_mutual_tls_works_for_both_clients(system, broker, traffic, tmp_path):
    for name, content in zip(("key.pem", "certificate.pem"), broker.authority.issue("trusted"), strict=True):
        (tmp_path / name).write_bytes(content)
    system.create_topics()
    system.settings |= {
        "KAFKA__BROKERS": broker.mutual_address,
        "KAFKA__TLS": True,
        "KAFKA__CA_FILE": broker.ca_file,
        "KAFKA__KEY_FILE": tmp_path / "key.pem",
        "KAFKA__CERTIFICATE_FILE": tmp_path / "certificate.pem",
    }
    system.start_workers()
    system.read("home", traffic.short)
    system.agrees_with_scan("home", traffic.short)
