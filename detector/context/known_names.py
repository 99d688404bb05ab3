"""The registered domains that each device calls. A usual one vouches for whatever address it has.

A service's names are learnt from the first that is seen on it, so a baseline from before names were read,
or from a sensor that sends none, finds nothing new in them at first.
"""

import numpy as np

from detector.context.baselines import PROBATION
from detector.context.devices import MEMORY
from detector.context.exclusions import Ruling, name_key, ruling_on
from detector.context.ports import HOUSEKEEPING
from detector.engine.slots import ROW, Slots, find, is_full, key_of, touch
from detector.flow_layout import Shape, record
from redshank_core.jit import Row, compiled, kernel

MAX_NAMES = 262_144
# With so many domains on one service in its first day, a host is a phone, a computer or a television.
_BROWSING_DOMAINS = 20
# With more, the filter of peers starts to vouch for strangers.
_FEW_PEERS = 200
# A row is of a device's domain, which was `usual` or `news` when it was first called, or is still unsure.
# Or it is of a service, with the `domains` that were learnt on it, and `bare` if some calls had no name.
KNOWN_NAME = record(i8=ROW, f8="first", i4="domains", flags="usual news bare")


@kernel
def recall_and_learn_names(
    names: Slots, views: np.ndarray, index: np.ndarray, first: int, exclusions: Slots, learning: int
) -> int:
    for n in range(first, len(index)):
        view = views[index[n]]
        call = view.talk or view.shape == Shape.SYN.value or view.shape == Shape.DATAGRAM.value
        if not (call and view.outbound and view.enrolled) or view.role & HOUSEKEEPING:
            continue
        if view.domain:
            _follow_name(names, view, exclusions, learning)
        elif view.talk:
            _follow_nameless(names, view, learning)
        if is_full(names):
            return n + 1
    return len(index)


@compiled
def _follow_nameless(names: Slots, view: Row, learning: int) -> None:
    number = find(names, key_of(view.device, view.habit), view.now)
    if number >= 0:
        service = names.rows[number]
        service.bare |= _is_learning(service, view, learning) and view.fresh
        view.stranger = _knows_all(service, view, learning) and not (service.bare or view.usual_peer)


@compiled
def _follow_name(names: Slots, view: Row, exclusions: Slots, learning: int) -> None:
    service = names.rows[touch(names, key_of(view.device, view.habit), view.now, view.now + MEMORY)]
    service.first = service.first or view.at
    own = key_of(view.device, view.domain)
    if _is_browsing(service, view) and find(names, own, view.now) < 0:
        return
    name = names.rows[touch(names, own, view.now, view.now + MEMORY)]
    # An address that was learnt before there were names vouches for the name that it turns out to have.
    inherited = view.learnt_at < service.first and view.at < service.first + MEMORY
    vouched = inherited and view.usual_peer and view.usual_peers < _FEW_PEERS
    if name.first == 0:
        name.first, name.usual = view.at, not view.mature
        name.news = not (vouched or _is_learning(service, view, learning))
        service.domains += _is_learning(service, view, learning)
    name.usual |= vouched and not name.news
    ruling = ruling_on(exclusions, view, name_key(view))
    settled = name.usual or view.at - name.first > PROBATION
    view.accepted_peer |= ruling == Ruling.ACCEPTED.value
    view.usual_name = ruling == Ruling.ACCEPTED.value or (settled and ruling != Ruling.EXCLUDED.value)
    view.new_name = view.stranger = name.news and not view.usual_name and _knows_all(service, view, learning)
    # Strangers share the addresses of a content network, and of a cloud.
    view.usual_peer = view.usual_name or (view.usual_peer and not view.new_name)


@compiled
def _is_learning(service: Row, view: Row, learning: int) -> bool:
    return not view.mature or view.at < service.first + learning


@compiled
def _is_browsing(service: Row, view: Row) -> bool:
    return view.varied or service.domains >= _BROWSING_DOMAINS


@compiled
def _knows_all(service: Row, view: Row, learning: int) -> bool:
    return not (_is_learning(service, view, learning) or _is_browsing(service, view))
