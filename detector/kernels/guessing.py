"""Password guessing: refused logins where we can read them, else one short session after another."""

import numpy as np

from detector.kernels.ports import LOGIN, STORE
from detector.kernels.rules import HOLD_ATTACK, IDLE_ATTACK, Rule
from detector.kernels.tables import Table, find, key_of, touch
from detector.kernels.view import SYN
from detector.kernels.windows import hand_over, pour
from redshank_core.flows import Missing, Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Service

# A dozen tries within two minutes reach this, and so does one every 20 seconds for long.
SECONDS, THRESHOLD = 180.0, 8.5
# A key exchange and a few refusals fit in this; a session that did any work seldom does.
_SESSION_BYTES = 12_000
_CONNACK_BYTES, _KEY_EXCHANGE_BYTES = 5, 500
# A try is over by then.
_TRY_SECONDS = 30
# What a stale password counts, so that a client may retry it every second.
_STALE = 0.04
_LIFE = 900
# The same on all hosts together, for a sender that tries a few passwords on each; or from all strangers.
SPRAY_THRESHOLD = 24.0
# A script opens this many short sessions to each of its hosts, and a web client is refused as often.
_ORDINARY_SESSIONS = 3
_FTP_PORT, _FTP_DATA_PORT, _SSH_PORTS = 21, 20, (22, 2222)
_LOGIN, _GUESSER, _SPRAY, _SIEGE = np.arange(301, 305)


@compiled
def watch_logins(windows: Table, view: Row, flow: Row) -> bool:
    if flow.service == Service.FTP_DATA.value or (view.sender_port == _FTP_DATA_PORT and not view.role):
        _note_transfer(windows, view)
        return False
    tries = _tries(view, flow)
    if tries == 0:
        return False
    key = _login_key(view.sender, view.receiver, view.service)
    if tries < 0 and find(windows, key, view.now) < 0:
        return False
    window = windows.rows[touch(windows, key, view.now, view.now + _LIFE)]
    if tries < 0:
        pour(window, view, view.until, tries, SECONDS, THRESHOLD)
        return False
    view.refused = flow.login_failures > 0
    # A guesser changes its password. A client that was once let in keeps sending the same one.
    same = window.payload == view.payload
    window.varied |= window.payload != 0 and not same
    window.payload = view.payload
    if same and not window.varied and view.refused and view.mature and view.known_target:
        tries *= _STALE
    elif same and tries < 1:
        tries /= 4  # where a refusal looks like a published reading, readings are the more alike
    view.key = key_of(view.sender + _GUESSER, view.service)
    if not pour(window, view, view.until, tries, SECONDS, THRESHOLD):
        key = _wider_key(window, view, flow)
        if key == 0:
            return False
        window = windows.rows[touch(windows, key, view.now, view.now + _LIFE)]
        if not pour(window, view, view.until, tries, SECONDS, SPRAY_THRESHOLD):
            return False
        view.key = key if key == _siege_key(view) else view.key
    hand_over(window, view)
    view.rule, view.hold, view.idle = Rule.GUESSING.value, HOLD_ATTACK, IDLE_ATTACK
    view.series_key = key
    view.wave_key = 0 if view.sender_home else key_of(_siege_key(view), _GUESSER)
    return True


@compiled
def _wider_key(window: Row, view: Row, flow: Row) -> int:
    """The window in which too few tries on one host add up with others, or 0."""
    web = flow.service == Service.HTTP.value or flow.service == Service.RTSP.value
    refused = view.refused and not web
    # A botnet shares out its passwords. By FTP or SFTP, as many clients may each leave a small file.
    files = view.port == _FTP_PORT or view.port in _SSH_PORTS or flow.service == Service.SSH.value
    stranger = view.receiver_home and not view.sender_home and window.flows <= _ORDINARY_SESSIONS
    if stranger and (refused or (view.role & LOGIN and not files)):
        return _siege_key(view)
    repeated = window.flows > _ORDINARY_SESSIONS and window.level > _ORDINARY_SESSIONS
    if (view.mature and view.known_target) or not (repeated or refused):
        return 0
    return key_of(view.sender, view.service + (_SPRAY << 32))


@compiled
def _login_key(client: int, server: int, service: int) -> int:
    return key_of(key_of(client, server), service + (_LOGIN << 32))


@compiled
def _siege_key(view: Row) -> int:
    return key_of(view.receiver, view.service + (_SIEGE << 32))


@compiled
def _note_transfer(windows: Table, view: Row) -> None:
    """Either side may open FTP's data connection, and only after a login that worked."""
    service = view.service - view.port + _FTP_PORT
    for client, server in ((view.sender, view.receiver), (view.receiver, view.sender)):
        number = find(windows, _login_key(client, server, service), view.now)
        if number >= 0:
            windows.rows[number].level = max(windows.rows[number].level - 2, 0.0)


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
    # Where the answers were not captured, a second password shows that the first was refused.
    if flow.ftp_logins > 1 and view.port == _FTP_PORT and not view.answered:
        return flow.ftp_logins - 1.0
    ended = view.closed or (service == Service.SSH.value and _is_abandoned(view))
    short = view.flags & SYN and ended and view.payload + view.back_payload < _SESSION_BYTES
    if not short or not view.payload or (view.answered and not view.back_payload) or flow.ftp_logins:
        return 0.0
    if service == Service.MQTT.value:
        # Without the broker's answer, a refusal is hard to tell from one published message.
        read = not flow.missing & Missing.APPLICATION.value and flow.traits & Trait.SERVICE_SEEN.value != 0
        if read or not 0 < view.back_payload <= _CONNACK_BYTES:
            return 0.0
        return 0.2 if view.sender_home else 1.0
    clear = service == Service.TELNET.value or service == Service.FTP.value
    unread = clear and flow.missing & Missing.APPLICATION.value != 0
    if (service == Service.SSH.value or unread) and _has_several_tries(view):
        return 2.0
    shell = service == Service.SSH.value or clear
    # Programs open short sessions to these all the time, but seldom from outside.
    exposed = view.role & STORE and view.receiver_home and not view.sender_home
    return 1.0 if shell or view.role & LOGIN or exposed else 0.0


@compiled
def _is_abandoned(view: Row) -> bool:
    """Its record would have gone on for a minute, but the session fell silent soon after its key exchange."""
    return view.payload > _KEY_EXCHANGE_BYTES and view.until - view.at <= _TRY_SECONDS


@compiled
def _has_several_tries(view: Row) -> bool:
    """A server waits some two seconds before each refusal. Typing takes more packets than this.

    A command that runs for a while looks the same, so such a session never counts for more than two.
    """
    return 16 <= view.packets <= 40 and 6 <= view.until - view.at <= _TRY_SECONDS
