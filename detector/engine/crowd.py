"""Which member of a crowd is unlike the others, in the traits of its flows or in how often it comes."""

import numpy as np

from detector.engine.counter import Composite, Rows, key
from detector.engine.history import History

# Fewer flows of a member may be chance, and fewer of the others are no crowd.
_SEVERAL, _SMALLEST_CROWD = 4, 64
# A member stands out with this many times the others' share of a trait, or of their returns.
_UNLIKE, _PERSISTENT = 4, 32
# Two counts share one sum: the second is kept in units of this.
_SHIFT = 2.0**26


class Crowd(Composite):
    """Judges members by two traits of the number that each flow carries, such as its port.

    A number is `marked` if the caller says so, and close if it is within `near` of the member's last.
    """

    def __init__(self, seconds: float, *, near: int) -> None:
        self._near = near
        self.members, self.member_traits = History(seconds, limit=32_768), History(seconds, limit=32_768)
        self.crowds, self.crowd_traits = History(seconds), History(seconds)

    def stands_out(
        self, flows: Rows, *, by: np.ndarray, member: np.ndarray, number: np.ndarray, marked: np.ndarray
    ) -> np.ndarray:
        member = key(by, member)
        own = self.members.add(flows, by=member, value=number, amount=marked)
        distance = np.abs(number - own.value)
        close = (distance > 0) & (distance <= self._near)
        crowd = self.crowds.add(flows, by=by, amount=own.count)
        traits = self.crowd_traits.add(flows, by=by, amount=marked + _SHIFT * close)
        # A forged source is used once, and must not cost a second row.
        own_close = self.member_traits.add(flows, by=member, amount=close, where=own.seen).total
        all_close, all_marked = np.divmod(traits.total, _SHIFT)

        flows_of_member, others = own.count + 1, np.maximum(crowd.count - own.count, 1)
        own_marked = own.total + marked
        usual = np.maximum(_UNLIKE * (all_marked - own.total) / others, 1 / _UNLIKE**2)
        several = own_marked >= np.clip(flows_of_member, 2, _SEVERAL)
        unlike = marked & several & (own_marked > usual * flows_of_member)
        usual = np.maximum(_UNLIKE * (all_close - own_close) / others, 1 / _UNLIKE)
        unlike |= own_close + close >= np.maximum(_SEVERAL, usual * flows_of_member)
        # How often, on average, the member behind another flow had been seen before.
        returns = (crowd.total - own.count * (own.count - 1) / 2) / others
        unlike |= own.count >= _SEVERAL + _PERSISTENT * returns
        return unlike & (others >= np.maximum(_SMALLEST_CROWD, flows_of_member / _UNLIKE))
