"""One segment's state, and its clock."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from detector.kernels import layouts, rules
from detector.kernels.observe import observe
from detector.kernels.tables import Tables
from detector.ledger import Ledger, Revision
from detector.settings import DetectorSettings
from detector.table import Store
from redshank_core.addresses import Networks
from redshank_core.errors import InputError
from redshank_core.features import FeatureBatch
from redshank_core.flows import END_OF_INPUT, FLOW
from redshank_core.incident import Layer
from redshank_core.model.verdicts import Verdicts
from redshank_core.state import State

FORMAT_VERSION = 1

# Each table's rows and their limit. The kernels bound the findings themselves.
TABLES = {
    "windows": (layouts.WINDOW, 131_072),
    "sweeps": (layouts.SWEEP, 16_384),
    "callers": (layouts.CALLER, 32_768),
    "bindings": (layouts.BINDING, 65_536),
    "hosts": (layouts.HOST, 65_536),
    "profiles": (layouts.PROFILE, 16_384),
    "excuses": (layouts.EXCUSE, 4096),
    "grants": (layouts.CLAIM, 65_536),
    "claims": (layouts.CLAIM, 65_536),
    "findings": (layouts.FINDING, 4096),
}
# What outlasts the end of an input.
_LEARNT = ("bindings", "hosts", "profiles", "excuses", "grants")
# Any other kind of array would have the kernel compiled again.
_PLAIN: tuple[Literal["C", "A", "W"], ...] = ("C", "A", "W")
_LAYER_BITS = {
    Layer.WINDOWS: rules.WINDOWS,
    Layer.BASELINES: rules.BASELINES,
    Layer.CLASSIFIER: rules.CLASSIFIER,
}


class Segment:
    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self._state = np.zeros(1, layouts.SEGMENT)
        self._state["next_review"] = rules.NEVER
        self._view = np.zeros(1, layouts.VIEW)
        self.stores = {name: Store(layout, limit) for name, (layout, limit) in TABLES.items()}
        self.ledger = Ledger(self.stores["findings"])
        self._tidied = 0
        self._configure()

    @property
    def clock(self) -> int:
        return int(self._state["clock"][0])

    @property
    def second(self) -> int:
        """The clock as a watermark."""
        return self.clock - int(self._state["offset"][0])

    def process(self, home: Networks, batch: FeatureBatch, verdicts: Verdicts) -> Iterator[Revision]:
        """Each revision must be used before the next is asked for: it looks into the live tables."""
        state = self._state[0]
        if len(batch):
            yield from self._observe(home, batch, verdicts)
        if not state["running"]:
            return
        if batch.watermark == END_OF_INPUT:
            # Time runs on until every finding has closed, as it would on a silent segment.
            end = self.clock
            yield from self._review(rules.NEVER - 1)
            state["clock"] = end
            self._stop()
            return
        now = max(batch.watermark + int(state["offset"]), self.clock)
        yield from self._review(batch.watermark + int(state["offset"]))
        state["clock"] = now
        if now - self._tidied > rules.HOUR:
            # Hand back the memory that an attack took.
            self._tidied = now
            for store in self.stores.values():
                store.rebuild(now)

    def hours_watched(self) -> np.ndarray:
        """For each device with a baseline."""
        hosts, profiles = self.stores["hosts"], self.stores["profiles"]
        own = hosts.rows["key"][(hosts.rows["expires"] > self.clock) & (hosts.rows["shared"] == 0)]
        live = profiles.live(self.clock)
        live = live[np.isin(profiles.rows["key"][live], own)]
        return (self.clock - profiles.rows["born"][live]) / rules.HOUR

    def review_soon(self, finding: np.void) -> None:
        finding["due"] = self.clock + 1
        self._state["next_review"] = np.minimum(self._state["next_review"], self.clock + 1)

    def forget_model(self) -> None:
        """What was learnt about one model's mistakes says nothing of another's."""
        self.stores["excuses"].clear()
        for field in ("scores", "scored", "score_bar", "flagged_share"):
            self._state[field] = 0

    def snapshot(self, *, learnt_only: bool = False) -> State:
        names = _LEARNT if learnt_only else TABLES
        state = self._state.copy()
        if learnt_only:
            state["running"], state["findings_open"], state["next_review"] = False, 0, rules.NEVER
        return {
            "version": FORMAT_VERSION,
            "segment": state,
            "tables": {name: self.stores[name].snapshot(self.clock) for name in names},
            "told": [] if learnt_only else self.ledger.snapshot(),
        }

    def restore(self, state: State) -> None:
        if state["version"] != FORMAT_VERSION or state["segment"].dtype != layouts.SEGMENT:
            raise InputError(
                f"saved detector state has format version {state['version']}; "
                f"this release reads {FORMAT_VERSION}"
            )
        self._state[:] = state["segment"]
        for name, table in state["tables"].items():
            self.stores[name].restore(table)
        self.ledger.restore(state["told"])
        self._configure()

    def _configure(self) -> None:
        self._state["layers"] = sum(_LAYER_BITS[layer] for layer in self._settings.layers)
        self._state["learning"] = round(self._settings.learning_hours * rules.HOUR)

    def _observe(self, home: Networks, batch: FeatureBatch, verdicts: Verdicts) -> Iterator[Revision]:
        flows = np.require(batch.flows, None, _PLAIN).view(FLOW)
        columns = (
            flows,
            flows.view(np.uint8).reshape(len(flows), -1),
            np.require(batch.values, np.float64, _PLAIN),
            np.require(verdicts.category, np.uint8, _PLAIN),
            np.require(verdicts.attack_probability, np.float32, _PLAIN),
        )
        state, prefixes = self._state[0], home.as_array().view(np.int64)
        if not state["running"]:
            self._start(int(flows["released"][0]))
        done = 0
        while done < len(flows):
            yield from self._review(max(int(flows["released"][done] + state["offset"]), self.clock) - 1)
            tables = Tables(*(store.table for store in self.stores.values()))
            done = observe(self._state, tables, self._view, prefixes, *columns, done)
            for store in self.stores.values():
                store.make_room(self.clock)

    def _review(self, until: int) -> Iterator[Revision]:
        """Hold the reviews that are due up to and including this second."""
        state = self._state[0]
        while state["next_review"] <= until:
            state["clock"] = max(state["clock"], state["next_review"])
            yield from self.ledger.review(self.clock)
            state["next_review"], state["findings_open"] = self.ledger.next_review(self.clock)

    def _start(self, second: int) -> None:
        """Carry the clock on from the last input. Time in which we saw nothing is no time learnt."""
        state = self._state[0]
        pause = second + int(state["offset"]) - self.clock
        if not self.clock:
            # Far from 0, which stands for "never" in the rows, even if the capture starts in 1970.
            state["offset"] = 1000 * rules.DAY
        elif not 0 <= pause <= rules.HOUR:
            state["offset"] = self.clock + rules.HOUR - second
        state["running"], state["began"] = True, rules.NEVER

    def _stop(self) -> None:
        self._state["running"] = False
        for name in TABLES.keys() - _LEARNT:
            self.stores[name].clear()
