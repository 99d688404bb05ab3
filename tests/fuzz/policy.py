"""Policies and MUD profiles: whatever is read must also be matched against."""

import functools
import json
import re
from contextlib import suppress
from pathlib import Path

from detector.context.inventory import Inventory
from detector.context.site import Site
from detector.detections.policy import Rulebook
from detector.policy.calls import as_begun, calls_of
from detector.policy.mud import parse_profile
from detector.policy.policy_file import parse_policy
from redshank_core.errors import InputError
from simulation.metering import metered
from tests.detector.builders import HOME, new_detector
from tests.detector.controllers import PANEL, WRITE, visit
from tests.detector.policy.samples import POLICY, PROFILE
from tests.detector.policy.traffic import fetch
from tests.fuzz.mutate import mutate

_VALUES = (
    0,
    -1,
    65_536,
    1.5,
    True,
    "",
    " ",
    ".",
    "*",
    "::/0",
    "é" * 70,
    "\0",
    "9" * 5000,
    [],
    [[]],
    [{}],
    {},
)
_TRIES = 40


@functools.cache
def _flows():
    batch = metered(visit(0, PANEL, WRITE) + fetch(1, "api.vendor.example"))
    ((_, flows),) = Site(Inventory(), 1).read(HOME, batch.flows, new_detector().score(batch))
    return as_begun(flows)


def _try(chance, text, parse):
    values = list(re.finditer(r'"[^"]*"|\d+|\[[^][]*\]|\{[^{}]*\}', text))
    for _ in range(_TRIES):
        start, end = chance.choice(values).span()
        changed = text[:start] + json.dumps(chance.choice(_VALUES)) + text[end:]
        if chance.random() < 0.3:
            changed = mutate(chance, text.encode(), [text.encode()]).decode(errors="replace")
        with suppress(InputError):
            book, calls = Rulebook([parse(changed, Path("file"))]), calls_of(_flows(), with_names=True)
            book.matcher.breaches(calls)
            book.index.shown(calls, _flows())
    return _TRIES


def policies(chance):
    return _try(chance, POLICY, parse_policy)


def mud_profiles(chance):
    return _try(chance, PROFILE, parse_profile)
