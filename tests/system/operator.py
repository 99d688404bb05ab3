"""Someone with a key, who changes a test system's models."""

import json
from contextlib import closing

from redshank_core.rollout.publisher import Publisher
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key
from trainer.output import write_bundle


class Operator:
    """Make it before the detectors start, and they trust its key."""

    def __init__(self, system):
        self.system = system
        self.key = system.folder / "operator.key"
        system.settings |= {"MODELS__TRUSTED_KEYS": generate_key(self.key), "MODELS__SIGNING_KEY": self.key}

    def models(self, *arguments):
        result = self.system.run("models", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def summary(self):
        return json.loads(self.models("list", "--format", "json"))

    def publish(self, bundle):
        write_bundle(bundle, self.system.folder / bundle.version)
        assert self.models("publish", self.system.folder / bundle.version) == f"{bundle.version}\n"
        return bundle.version

    def publisher(self, key=None):
        """For what the commands refuse to do."""
        return closing(
            Publisher(self.system.cluster, ModelSettings(signing_key=key or self.key), "field", "test")
        )

    def wait_for(self, **versions):
        """Until each segment runs its version and has taken the newest order."""
        with self.publisher() as publisher:
            order = publisher.catalogue.order

        def has_arrived(name, version):
            status = self.system.segment(name)
            trial = status and status.trial and status.trial.serial
            return status and (status.model_version, trial) == (version, order.candidate and order.serial)

        self.system.until(lambda: all(has_arrived(*each) for each in versions.items()))
