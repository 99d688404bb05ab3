"""What each release stored. `record.py` makes the samples."""

import json
import zipfile
from base64 import b64decode
from pathlib import Path

from redshank_core.kafka.records import Outgoing

RELEASES = sorted(path.stem for path in Path(__file__).parent.glob("*.zip"))


class Sample:
    def __init__(self, release, folder):
        with zipfile.ZipFile(Path(__file__).with_name(f"{release}.zip")) as archive:
            archive.extractall(folder)
        self.folder = folder
        self.facts = json.loads((folder / "facts.json").read_text())

    def messages(self, topic):
        def data(text):
            return None if text is None else b64decode(text)

        for each in self.facts["topics"].get(topic, ()):
            headers = {name: data(value) for name, value in each["headers"].items()}
            yield Outgoing(topic, data(each["key"]), data(each["value"]), each["partition"], headers)


def has_all_of(found, stored):
    """Whether `found` is the JSON value `stored`, but for keys that have been added since."""
    if isinstance(stored, dict):
        return isinstance(found, dict) and all(
            key in found and has_all_of(found[key], value) for key, value in stored.items()
        )
    if isinstance(stored, list):
        return isinstance(found, list) and len(found) == len(stored) and all(map(has_all_of, found, stored))
    return found == stored
