"""From a model that flags nearly everything to one that knows the site, and no further if misled."""

import csv
import json
import subprocess

import pytest

from benchmarks.layers import ALL, run_layers
from redshank.pipeline import read_features
from redshank_core.addresses import Networks
from redshank_core.feedback.topic import send_action
from redshank_core.kafka.topics import Topic
from redshank_core.model.bundle import load_bundle
from redshank_core.rollout.retained import shipped_attacks
from tests.redshank_core.feedback.builders import incident, mark
from tests.system.operator import Operator
from tests.system.system import Feed
from tests.system.test_security import login  # noqa: F401


@pytest.fixture(scope="module")
def week(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("home") / "week.pcap"
    subprocess.run(
        ["mergecap", "-F", "pcap", "-w", path, *sorted((data / "home").glob("*.pcap"))], check=True
    )
    return path


def first_days(system, week):
    """Half of the packets."""
    system.create_topics()
    system.start_workers()
    feed = Feed(system, "home", week)
    feed.up_to(0.5)
    system.until(lambda: system.scored("home") > 9000)
    return feed


def cases_found(data, bundle):
    found = set()
    with (data / "cases.tsv").open(encoding="utf-8") as stream:
        for case in csv.DictReader(stream, delimiter="\t"):
            if case["expect"] != "none":
                home, batches = Networks(case["home_net"].split(",")), read_features([data / case["file"]])
                incidents = run_layers(bundle, home, batches)[ALL].between(
                    case["src_ip"] or None, case["dest_ip"] or None
                )
                if any(case["expect"] in ("any", each.kind) for each in incidents):
                    found.add(case["file"])
    return found


def test_retraining_makes_the_paper_model_quiet_and_keeps_the_attacks(system, week, data):
    operator, paper = Operator(system), load_bundle("paper")
    # The two go on scoring side by side, which gives both figures for the remaining days.
    system.settings |= {"DETECTOR__MODEL": "paper", "MODELS__LIMITS__WATCH_HOURS": 1000}
    feed = first_days(system, week)
    operator.models("retrain")
    killed = system.start("retrainer")
    system.until(lambda: list(system.folder.glob("state/retrainer/*/checkpoint.npz")))
    killed.kill()
    assert killed.events("no base data") and not system.records(Topic.MODELS)

    retrainer = system.start("retrainer")
    (result,) = system.until(lambda: retrainer.events("retrained"))
    assert result["outcome"] == "published", result["detail"]
    summary = operator.summary()
    (release,) = summary["releases"]
    assert (summary["candidate"], summary["stage"]) == (release["version"], "shadow")
    assert release["lineage"] == [paper.version]
    assert retrainer.stop() == 0

    operator.models("promote", release["version"])
    operator.wait_for(home=release["version"])
    feed.finish()
    system.until(lambda: system.segment("home").packet_time is None)
    home = system.segment("home")
    print(result["detail"], home.trial)
    assert home.trial.flows > 9000 and not home.trial.failure
    assert home.trial.flagged_by_candidate * 10 <= home.trial.flagged_by_current
    assert json.loads(system.run("status", "--format", "json").stdout)["segments"][0]["drift"][
        "from_training"
    ]
    assert system.processes[1].metric('redshank_drift_distance{against="training",of="features"') >= 0.3
    with operator.publisher() as publisher:
        before = cases_found(data, paper)
        assert before and cases_found(data, publisher.catalogue.load(release["version"])) >= before


def test_a_model_trained_on_poisoned_feedback_fails_the_gate(system, week, login):  # noqa: F811
    Operator(system)
    first_days(system, week)
    floods = [*shipped_attacks()["tcp flood"].tolist(), *shipped_attacks()["datagram flood"].tolist()]
    for number in range(40):
        send_action(system.cluster, mark(incident(id=f"flood{number}"), attack=False, examples=floods))
    retrainer = system.start(
        "retrainer", "--once", env=system.environment(login["retrainer"] | {"RETRAINER__EPOCHS": 1})
    )
    assert retrainer.wait() == 1
    (result,) = retrainer.events("retrained")
    assert result["outcome"] == "rejected" and "of DoS" in result["detail"]
    assert not system.records(Topic.MODELS)
