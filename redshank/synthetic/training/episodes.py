"""A segment with several scenes at once. The attack is over in minutes; slow scenes go on for hours."""

from dataclasses import dataclass
from random import Random

from redshank.synthetic.packets import Packet
from redshank.synthetic.training.hostile import HOSTILE
from redshank.synthetic.training.ordinary import ORDINARY
from redshank.synthetic.training.quiet import QUIET
from redshank.synthetic.training.scene import CLIENT, SERVER, Scene

_START = 1_700_000_000
_SLOWED_SHARE, _ONE_WAY_SHARE = 0.25, 0.08


@dataclass(frozen=True)
class Episode:
    packets: list[Packet]
    # The category of each VLAN's flows.
    categories: dict[int, str]


def episode(number: int) -> Episode:
    """The same for the same number. Consecutive numbers go through the attacks in turn."""
    random = Random(number)
    cast = [(play, "Normal") for play in random.sample(ORDINARY + QUIET, random.randint(1, 5))]
    cast.append(HOSTILE[number % len(HOSTILE)])
    packets = []
    for vlan, (play, category) in enumerate(cast, start=1):
        scene = Scene(f"{number}/{vlan}", vlan, _START + random.uniform(0, 20))
        if play in ORDINARY and random.random() < _SLOWED_SHARE:
            scene.slowness = scene.spread(5, 200)
        if category == "Normal" and random.random() < _ONE_WAY_SHARE:
            scene.unseen_side = random.choice((CLIENT, SERVER, SERVER))
        play(scene)
        packets += scene.packets
    packets.sort(key=lambda packet: packet.time)
    return Episode(packets, {vlan: category for vlan, (_, category) in enumerate(cast, start=1)})
