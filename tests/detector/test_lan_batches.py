import random

from redshank.synthetic.conversations import arp_lookup
from simulation.metering import metered
from tests.detector import test_forged_dns as dns
from tests.detector import test_name_poisoning as names
from tests.detector.builders import (
    CAMERA,
    GATEWAY,
    HOME,
    LAPTOP,
    START,
    cut,
    detect,
    final,
    new_detector,
    segment,
)
from tests.detector.test_dhcp_starvation import clients
from tests.detector.test_mac_flood import made_up
from tests.detector.test_rogue_dhcp import ROGUE
from tests.detector.test_rogue_router import OTHER, usual
from tests.lan_messages import advertising, asking, lease, offering


def test_false_answers_give_the_same_incidents_wherever_batches_are_cut():
    packets = [
        *arp_lookup(START - 1, LAPTOP, GATEWAY),
        *lease(START, GATEWAY, CAMERA),
        offering(START + 0.5, ROGUE, CAMERA),
        *usual(),
        advertising(START + 50, OTHER, prefix="2001:db8:66::"),
        *dns.lookup(70, "www.bank.com", "52.1.2.3"),
        dns.forged(70.005, "www.bank.com", ROGUE.ip),
        *names.denied(90, "filse.lan"),
        names.llmnr(91, ROGUE, "filse"),
        *(asking(START + 100 + n, client, via=LAPTOP) for n, client in enumerate(clients(40))),
        *(
            segment(START + 200 + n / 50, made_up(2**48 - 1), 2000, made_up(2**48 - 1), 9000)
            for n in range(150)
        ),
    ]
    batch = metered(packets)
    whole = detect(batch)
    assert len({incident.evidence.detection for incident in whole}) == len(whole) == 6
    detector, parts = new_detector(), cut(batch, random.Random(1).sample(range(1, len(batch)), 100))
    assert final(each for part in parts for each in detector.process("lab", HOME, part).incidents) == whole
