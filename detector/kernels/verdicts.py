"""The classifier's window, calibrated against the segment's own traffic."""

import math

import numpy as np

from detector.kernels.layouts import SCORE_BINS
from detector.kernels.ports import HOUSEKEEPING
from detector.kernels.rules import HOLD_CHANGE, HOUR, IDLE_ATTACK, MEMORY, MINUTE, Rule
from detector.kernels.tables import Table, find, key_of, touch
from detector.kernels.view import Shape
from detector.kernels.windows import hand_over, pour
from redshank_core.jit import Row, compiled

CONFIDENT = 0.9
# A verdict counts only if fewer than this share of the segment's flows score as high.
RARE = 0.05
SECONDS = 120.0
# Confident verdicts on one host. Before we know the segment it takes more of them.
THRESHOLD, COLD_THRESHOLD = 20.0, 100.0
WARM_FLOWS, WARM_SECONDS = 200, HOUR
# A service that is flagged in this many separate spells, without an incident, is normal here.
EXCUSED_SPELLS, SPELL_SECONDS = 3, 30 * MINUTE
_SUSPECT = np.int64(601)


@compiled
def _score(probability: float) -> float:
    """Bins get finer towards certainty: four to each tenfold drop in doubt."""
    return min(-4 * math.log10(max(1 - probability, 1e-9)), SCORE_BINS - 1.0)


@compiled
def watch_verdicts(segment: Row, windows: Table, excuses: Table, view: Row) -> bool:
    if view.shape >= Shape.ERROR.value or not view.fresh:
        return False
    if segment.scored == 0:
        segment.scored_since = view.now
    key = key_of(view.receiver, _SUSPECT)
    score = _score(view.probability)
    flagged = view.category != 0 and view.probability >= CONFIDENT
    if flagged and not _is_excused(excuses, view) and score >= segment.score_bar:
        window = windows.rows[touch(windows, key, view.now, view.now + 10 * MINUTE)]
        warm = segment.scored >= WARM_FLOWS and view.now - segment.scored_since >= WARM_SECONDS
        if pour(window, view, view.at, 1.0, SECONDS, THRESHOLD if warm else COLD_THRESHOLD):
            hand_over(window, view)
            view.rule, view.key = Rule.CLASSIFIER.value, key
            view.hold, view.idle = HOLD_CHANGE, IDLE_ATTACK
            view.usual = segment.flagged_share
            return True
    if flagged:
        excuse = excuses.rows[touch(excuses, _mistake(view), view.now, view.now + MEMORY)]
        if view.now >= excuse.spell_ends:
            excuse.spells += 1
            excuse.spell_ends = view.now + SPELL_SECONDS
        # A burst counts once, or the start of each attack would raise the bar for the next.
        burst = view.sender == segment.suspect or view.receiver == segment.victim
        burst &= view.now - segment.suspected < MINUTE
        segment.suspected, segment.suspect, segment.victim = view.now, view.sender, view.receiver
        if burst:
            return False
    _calibrate(segment, int(score), view.now)
    return False


@compiled
def _mistake(view: Row) -> int:
    return key_of(view.service, view.shape << 8 | view.category)


@compiled
def _is_excused(excuses: Table, view: Row) -> bool:
    if view.sender_home:
        # Our devices' retries and habits look like attacks flow by flow; the other layers know better.
        if view.shape != Shape.TALK.value or view.role & HOUSEKEEPING or not view.answered:
            return True
        if view.known_peer and view.mature:
            return True
    number = find(excuses, _mistake(view), view.now)
    return number >= 0 and excuses.rows[number].spells >= EXCUSED_SPELLS


@compiled
def _calibrate(segment: Row, score: int, now: int) -> None:
    segment.scores[score] += 1
    segment.scored += 1
    # The bar moves seldom, so that the first flows of an attack do not raise it for the rest.
    if now - segment.calibrated < SPELL_SECONDS or segment.scored < WARM_FLOWS:
        return
    if now - segment.scored_since < SPELL_SECONDS:
        return
    segment.calibrated = now
    total = above = flagged = 0.0
    for n in range(SCORE_BINS):
        total += segment.scores[n]
    segment.score_bar = 0.0
    for n in range(SCORE_BINS - 1, -1, -1):
        above += segment.scores[n]
        if n >= int(_score(CONFIDENT)):
            flagged = above
        if above > RARE * total and segment.score_bar == 0:
            segment.score_bar = n + 1.0
        segment.scores[n] *= 0.99
    segment.flagged_share = flagged / total
