"""Made-up names of a real length and spelling. They only ever resolve inside the lab."""

import random

TOP_LEVEL_DOMAINS = ("com",) * 8 + ("net", "net", "org", "io", "de", "cn", "co.uk", "info", "tv", "cloud")
_WORD_TEXT = """
    access air alpha amber apex app arc atlas audio base beacon bit blue box bridge bright byte cache cam
    cast city clear click cloud code connect content core craft data delta device digital direct drive eagle
    east echo edge energy express falcon fast field fire first flex flow forge fox fresh gate global green
    grid group harbor home host hub image insight key lab lake light link live logic lynx mail map market
    media mesh metric micro mobile net news next north nova office one open orbit pixel play point power
    prime pulse quick radio river rock safe secure sense service shop signal silver sky smart soft solar
    spark sphere star static stone store stream sun swift sync system tech tele think top trust update
    valley view vision watch wave web works
"""
_WORDS = _WORD_TEXT.split()
_HOSTS = """
    www www www api api app cdn static img update dl download files m mail portal login cloud iot device log
    data ws gw srv node edge eu us-east-1 api.eu prod.api s1 s3 cdn2 web01 ns1 my secure status
"""


def word(chance: random.Random) -> str:
    return "".join(chance.choices(_WORDS, k=chance.choice([1, 2, 2, 2, 3])))


def domain(chance: random.Random) -> str:
    parts = chance.sample(_WORDS, chance.choice([2, 2, 2, 3]))
    if chance.random() < 0.3:
        parts[0] = "".join(chance.choices("abcdefghiklmnoprstuvxyz", k=chance.randint(2, 4)))
    number = chance.randrange(400) if chance.random() < 0.1 else ""
    return f"{chance.choice(['', '', '', '-']).join(parts)}{number}.{chance.choice(TOP_LEVEL_DOMAINS)}"


def host_name(chance: random.Random) -> str:
    return domain(chance) if chance.random() < 0.2 else f"{chance.choice(_HOSTS.split())}.{domain(chance)}"
