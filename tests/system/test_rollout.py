"""Models change under load, and no bad one stays."""

import itertools
import json

from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from redshank_core.model.manifest import HYBRID, MANIFEST
from redshank_core.rollout.messages import CHUNK_PREFIX, pack
from redshank_core.rollout.reports import Stage
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key, read_signing_key, sign
from tests.redshank_core.rollout.builders import flags_everything, flags_nothing, shipped, twin
from tests.system.operator import Operator
from tests.system.system import Feed, scan

SEGMENTS = ("hall", "yard")


def two_detectors(system, traffic):
    system.create_topics(2)
    system.start("extractor")
    detectors = [system.start("detector") for _ in SEGMENTS]
    system.until(lambda: all(map(system.partitions_of, detectors)))
    feeds = {name: Feed(system, name, traffic.path, "--partition", at) for at, name in enumerate(SEGMENTS)}

    def advance(share):
        for name, feed in feeds.items():
            system.advance(feed, name, share)

    return detectors, feeds, advance


def test_publish_shadow_canary_promote_and_roll_back(system, traffic):
    operator, old = Operator(system), shipped().version
    detectors, feeds, advance = two_detectors(system, traffic)
    advance(0.15)
    new = operator.publish(twin("new"))

    operator.models("promote", new, "--to", "shadow")
    operator.wait_for(hall=old, yard=old)
    advance(0.3)
    shadow = system.until(lambda: (trial := system.segment("hall").trial).flagged_by_candidate and trial)
    assert shadow.stage == "shadow" and shadow.agreement > 0.99
    assert {each["model_version"] for name in SEGMENTS for each in system.revisions(name)} == {old}

    operator.models("promote", new.partition("-")[2][:8], "--segment", "yard")
    operator.wait_for(hall=old, yard=new)
    advance(0.5)
    system.until(lambda: system.revisions("yard")[-1]["model_version"] == new)
    assert {each["model_version"] for each in system.revisions("hall")} == {old}

    operator.models("promote", new, "--note", "a quiet canary", "--by", "ada")
    operator.wait_for(hall=new, yard=new)
    advance(0.6)
    # Its successor replays, and the other one starts late.
    for detector in detectors:
        detector.kill()
    detectors = [system.start("detector") for _ in SEGMENTS]
    advance(0.8)
    system.until(lambda: system.revisions("hall")[-1]["model_version"] == new)
    assert json.loads(operator.models("show", new, "--format", "json"))["segments"] == list(SEGMENTS)
    assert "Role       promoted" in operator.models("show", new)

    operator.models("rollback")
    operator.wait_for(hall=old, yard=old)
    *_, promotion, _ = system.records(Topic.MODELS)
    system.send(Outgoing(Topic.MODELS, promotion.key, promotion.value))
    system.until(lambda: all(detector.events("model refused") for detector in detectors))
    for name, feed in feeds.items():
        feed.finish()
        system.agrees_with_scan(name, traffic.path, same_window=False)
        revisions = {(each["id"], each["revision"]): each["model_version"] for each in system.revisions(name)}
        assert [version for version, _ in itertools.groupby(revisions.values())] == [old, new, old]
    steps = operator.summary()["orders"]
    assert [each["stage"] for each in steps] == ["shadow", "canary", "all", None]
    assert (steps[2]["by"], steps[2]["note"]) == ("ada", "a quiet canary")
    assert "a quiet canary" in operator.models("list")


def test_bad_bundles_are_refused_and_detection_goes_on(system, traffic, tmp_path):
    operator = Operator(system)
    detectors, feeds, advance = two_detectors(system, traffic)
    key = read_signing_key(ModelSettings(signing_key=operator.key))
    generate_key(tmp_path / "other.key")
    stranger = read_signing_key(ModelSettings(signing_key=tmp_path / "other.key"))

    def send(name, files=None, chunks=lambda parts: parts, seal=lambda release: sign(key, release)):
        bundle = twin(name)
        release, parts = pack(bundle.files | (files or {}), bundle.version, by="test")
        for number, part in enumerate(chunks(parts)):
            system.send(Outgoing(Topic.MODELS, f"{CHUNK_PREFIX}{name}{number}", part))
        system.send(Outgoing(Topic.MODELS, release.key, seal(release)))
        return bundle.version

    other_schema = json.loads(shipped().files[MANIFEST]) | {"features": ["dur", "proto"]}
    faults = [
        ("a chunk is missing or damaged", send("tampered", chunks=lambda parts: [p[::-1] for p in parts])),
        ("a chunk is missing or damaged", send("truncated", chunks=lambda parts: parts[:-1])),
        ("hybrid.onnx is damaged", send("patched", {HYBRID: shipped().files[HYBRID][:-1] + b"!"})),
        ("no trusted key", send("unsigned", seal=lambda release: release.model_dump_json().encode())),
        ("no trusted key", send("foreign", seal=lambda release: sign(stranger, release))),
        ("no trusted key", send("edited", seal=lambda release: sign(key, release).replace(b"test", b"root"))),
        ("more than the limit", send("oversized", {"padding": bytes(40 * 2**20)})),
        ("other features", send("schema", {MANIFEST: json.dumps(other_schema).encode()})),
        ("its content is that of", send("renamed", twin("another").files)),
    ]
    for share, (cause, version) in enumerate(faults, start=1):
        with operator.publisher() as publisher:
            serial = publisher.order(candidate=version, stage=Stage.ALL).serial
        advance(share / 10)
        for detector in detectors:
            said = system.until(lambda: refusal_of(detector, serial))  # noqa: B023
            assert version in said and cause in said
    system.until(lambda: "model_refused" in {each["kind"] for each in system.status()["problems"]})
    with operator.publisher(tmp_path / "other.key") as publisher:
        publisher.publish(twin("theirs").files, twin("theirs").version)
        publisher.order(candidate=twin("theirs").version, stage=Stage.ALL)
    system.until(lambda: all(refusal_of(each, publisher.catalogue.order.serial) for each in detectors))
    for name, feed in feeds.items():
        feed.finish()
        system.agrees_with_scan(name, traffic.path)


def refusal_of(detector, serial):
    reasons = (event["reason"] for event in detector.events("model refused"))
    return next((reason for reason in reasons if str(serial) in reason), None)


def test_a_model_that_flags_everything_goes_back_and_one_that_flags_nothing_is_not_promoted(system, traffic):
    operator, old = Operator(system), shipped().version
    # The example has few ordinary flows.
    system.settings |= {"MODELS__LIMITS__WINDOW_FLOWS": 100}
    detectors, feeds, advance = two_detectors(system, traffic)
    advance(0.1)
    blind, loud = operator.publish(flags_nothing()), operator.publish(flags_everything())

    refused = system.run("models", "promote", blind)
    assert (refused.returncode, "misses retained attacks" in refused.stderr) == (2, True)
    with operator.publisher() as publisher:
        serial = publisher.order(candidate=blind, stage=Stage.ALL).serial
    for detector in detectors:
        assert "misses retained attacks" in system.until(lambda: refusal_of(detector, serial))  # noqa: B023
    operator.models("rollback")

    operator.models("promote", loud, "--to", "canary", "--segment", "yard")
    operator.wait_for(hall=old, yard=loud)
    advance(0.6)
    operator.wait_for(hall=old, yard=old)
    (fallback,) = operator.summary()["fallbacks"]
    assert (fallback["name"], fallback["trial"]["candidate"], fallback["model_version"]) == (
        "yard",
        loud,
        old,
    )
    assert ("fell_back", "yard") in {(each["kind"], each["segment"]) for each in system.status()["problems"]}
    assert sum(detector.metric("redshank_model_fallbacks_total") for detector in detectors) == 1
    refused = system.run("models", "promote", loud)
    assert (refused.returncode, "failed on segment yard" in refused.stderr) == (2, True)
    for name, feed in feeds.items():
        feed.finish()
        system.agrees_with_scan(name, traffic.path, same_window=False)
    assert system.segment("yard").model_version == old


def test_without_a_key_the_model_stays_and_overload_falls_back_to_the_student(system, traffic):
    operator = Operator(system)
    system.create_topics()
    operator.models("promote", operator.publish(twin("new")))
    system.start("extractor")
    system.read("home", traffic.path)
    # With so short a limit, any backlog is too much.
    settings = {"MODELS__TRUSTED_KEYS": "", "MODELS__OVERLOAD_SECONDS": 0.001}
    system.until(lambda: system.sensors("home") and system.sensors("home")[0].ended)
    detector = system.start("detector", env=system.environment(settings))
    system.wait_for_end("home", scan("home", traffic.path)[1])
    assert detector.events("cannot keep up; scoring with the student alone")
    system.until(lambda: detector.events("caught up; scoring with the whole model"))
    system.until(lambda: not system.segment("home").student_only)
    system.agrees_with_scan("home", traffic.path, same_window=False)
    assert system.segment("home").model_version == shipped().version
    assert detector.events("no trusted key is configured; staying on the local model")
    assert "updates off" in operator.models("list")
