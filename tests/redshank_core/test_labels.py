import pytest

from redshank_core.labels import UNNAMED_ATTACK, class_of
from redshank_core.vocabulary import CATEGORIES

WRITTEN = {
    "Normal": "Benign, BENIGN, harmless, false positive, Normal traffic",
    "Analysis": "web scan, web_scan, Vulnerability_scanner",
    "Backdoor": "C&C, c&c, C2, C&C-HeartBeat, C&C-Torii, C&C-HeartBeat-Attack, Command and Control, "
    "command & control, reverse shell, miners, dns_tunnel, Backdoors, Malicious   C&C",
    "DoS": "DDoS, ddos, DoS Hulk, DDoS-SYN_Flood, Mirai-udpplain, denial of service",
    "Exploits": "injection, xss, password, Brute force, SSH-Patator, SqlInjection, Web Attack - XSS",
    "Generic": "mitm, ARP spoofing",
    "Reconnaissance": "PartOfAHorizontalPortScan, partofahorizontal portscan, Okiru, scanning, Port Scan",
    "Worms": "FileDownload, C&C-FileDownload, malware download, ransomware",
}


@pytest.mark.parametrize("name", CATEGORIES)
def test_each_class_is_known_by_its_name_and_as_people_write_it(name):
    labels = [name, f" {name.upper()} ", *WRITTEN.get(name, name).split(", ")]
    assert {label: CATEGORIES[class_of(label)] for label in labels} == dict.fromkeys(labels, name)


def test_an_attack_need_not_have_a_class():
    assert {class_of(label) for label in ("Attack", "Malicious", "malware")} == {UNNAMED_ATTACK}


@pytest.mark.parametrize("label", ["no attack", "not C&C", "benign scan", "non-DoS", "camera", "", "c" * 999])
def test_a_label_that_is_unclear_is_never_guessed(label):
    with pytest.raises(ValueError, match="unknown category"):
        class_of(label)
