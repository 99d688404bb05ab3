"""The class that a label means, as people and public data sets write it."""

import re

from redshank_core.vocabulary import CATEGORIES, NORMAL

# An attack of no stated class.
UNNAMED_ATTACK = -2

_BENIGN = "normal benign harmless legitimate legit clean good ok ordinary false falsepositive falsealarm"
_UNNAMED = "attack malicious malware anomaly anomalous abnormal intrusion bad true truepositive"
# The first class with a word in the label wins, so what is done comes before who does it: `Mirai UDP flood`
# and IoT-23's `C&C-FileDownload` are a flood and a download. Neighbouring words are also tried as one.
_WORDS = {
    "DoS": "dos ddos drdos flood flooding denialofservice slowloris amplification udpplain greeth greip",
    "Analysis": "analysis webscan webscanner vulnerabilityscan vulnerabilityscanner vulnscan",
    "Reconnaissance": """reconnaissance recon scan scanning scanner portscan probe sweep discovery
        fingerprinting okiru""",
    "Shellcode": "shellcode",
    "Worms": "worm download dropper ransomware",
    "Exploits": """exploit exploitation injection sqli xss traversal rce overflow webattack password
        bruteforce guessing dictionary patator r2l u2r""",
    "Backdoor": """backdoor cc cnc c2 commandandcontrol commandcontrol commandchannel heartbeat beacon
        beaconing bot botnet rat trojan mirai torii gafgyt bashlite shell webshell miner mining cryptomining
        cryptominer cryptojacking tunnel tunneling tunnelling dga exfiltration""",
    "Fuzzers": "fuzzer fuzz fuzzing malformed",
    "Generic": "generic mitm maninthemiddle spoof spoofing poisoning",
}
# `No attack` and `benign scan` hold an attack's word, and mean none.
_DENIALS = {*_BENIGN.split(), "no", "not", "non", "without"}
_LONGEST_LABEL, _LONGEST_PHRASE = 100, 4


def class_of(label: str) -> int:
    """A code into CATEGORIES, or UNNAMED_ATTACK. Raises ValueError."""
    phrases = _phrases(label) if len(label) <= _LONGEST_LABEL else set()
    whole = re.sub(r"[\W_]", "", label).lower().removesuffix("traffic")
    if whole in _BENIGN.split():
        return NORMAL
    if whole in _UNNAMED.split():
        return UNNAMED_ATTACK
    for name, words in _WORDS.items():
        if not phrases.isdisjoint(words.split()) and phrases.isdisjoint(_DENIALS):
            return CATEGORIES.index(name)
    raise ValueError(f"unknown category {label!r:.40}; the categories are {', '.join(CATEGORIES)}")


def _phrases(label: str) -> set[str]:
    """Its words and runs of words, in the singular too. A capital after a small letter may begin a word."""
    found = set()
    for text in (label, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)):
        words = re.findall(r"[^\W_]+", text.lower())
        for length in range(1, _LONGEST_PHRASE + 1):
            found |= {"".join(words[at : at + length]) for at in range(len(words))}
    return found | {phrase.removesuffix("s") for phrase in found}
