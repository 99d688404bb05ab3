"""Password guessing: refused logins where we can read them, else one short session after another."""

import numpy as np

from detector.kernels.ports import LOGIN
from detector.kernels.rules import HOLD_ATTACK, IDLE_ATTACK, Rule
from detector.kernels.tables import Table, find, mix, touch
from detector.kernels.view import SYN
from detector.kernels.windows import hand_over, pour
from redshank_core.flows import Missing, Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Service

# A dozen tries within two minutes reach this, and so does one every 20 seconds for long.
SECONDS, THRESHOLD = 180.0, 8.5
# A key exchange and a few refusals fit in this; a session that did any work seldom does.
_SESSION_BYTES = 12_000
_CONNACK_BYTES = 5
# The same on all hosts together, for a sender that tries a few passwords on each.
SPRAY_THRESHOLD = 24.0
# A script opens this many short sessions to each of its hosts, and a web client is refused as often.
_ORDINARY_SESSIONS = 3
_LOGIN, _GUESSER, _SPRAY = np.arange(301, 304)


@compiled
def watch_logins(windows: Table, view: Row, flow: Row) -> bool:
    tries = _tries(view, flow)
    if tries == 0:
        return False
    key = mix(mix(view.sender, view.receiver), view.service + (_LOGIN << 32))
    if tries < 0 and find(windows, key, view.now) < 0:
        return False
    window = windows.rows[touch(windows, key, view.now, view.now + 900)]
    hot = pour(window, view, view.until, tries, SECONDS, THRESHOLD)
    if tries < 0:
        return False
    if not hot:
        web = flow.service == Service.HTTP.value or flow.service == Service.RTSP.value
        repeated = window.flows > _ORDINARY_SESSIONS and window.level > _ORDINARY_SESSIONS
        if (view.mature and view.known_target) or not (repeated or (flow.login_failures and not web)):
            return False
        key = mix(view.sender, view.service + (_SPRAY << 32))
        window = windows.rows[touch(windows, key, view.now, view.now + 900)]
        if not pour(window, view, view.until, tries, SECONDS, SPRAY_THRESHOLD):
            return False
    hand_over(window, view)
    view.rule, view.key = Rule.GUESSING.value, mix(view.sender + _GUESSER, view.service)
    view.hold, view.idle = HOLD_ATTACK, IDLE_ATTACK
    return True


@compiled
def _tries(view: Row, flow: Row) -> float:
    """How many wrong passwords a flow stands for; below 0 for a login that worked."""
    service, refusals = flow.service, flow.login_failures
    # Web and RTSP clients are refused once as a matter of course, before they send their password.
    if service == Service.HTTP.value:
        return refusals if refusals and refusals >= flow.http_requests else -1.0
    if service == Service.RTSP.value:
        return refusals if refusals and view.back_payload < 400 * refusals else -1.0
    if refusals:
        return refusals
    short = view.flags & SYN and view.closed and view.payload + view.back_payload < _SESSION_BYTES
    if not short or not view.payload or (view.answered and not view.back_payload) or flow.ftp_logins:
        return 0.0
    if service == Service.MQTT.value:
        # Without the broker's answer, a refusal is hard to tell from one published message.
        unread = flow.missing & Missing.APPLICATION.value or not flow.traits & Trait.SERVICE_SEEN.value
        if not unread or not 0 < view.back_payload <= _CONNACK_BYTES:
            return 0.0
        return 0.2 if view.sender_home else 1.0
    if service == Service.SSH.value and _has_several_tries(view):
        return 2.0
    shell = service == Service.SSH.value or service == Service.TELNET.value or service == Service.FTP.value
    return 1.0 if shell or view.role & LOGIN else 0.0


@compiled
def _has_several_tries(view: Row) -> bool:
    """A server waits some two seconds before each refusal. Typing takes more packets than this.

    A command that runs for a while looks the same, so such a session never counts for more than two.
    """
    return 16 <= view.packets <= 40 and 6 <= view.until - view.at <= 30
