import bz2
import gzip
import ipaddress
import json
import random
import zipfile

import numpy as np
import pytest

from detector.intel.index import UNLISTED, Index
from detector.intel.reading import read_list
from redshank_core.addresses import parse_address
from redshank_core.errors import InputError

BOTH = ["198.51.100.7", "evil.example"]


@pytest.fixture
def read(tmp_path):
    def listed(content, name="list"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_list(tmp_path / name)

    return listed


def entries(listed):
    numbers = np.concatenate([each.numbers for each in (listed.ipv4, listed.ipv6, listed.names)])
    return [listed.entry(number) for number in sorted(numbers)]


def bundle(*indicators):
    objects = [{"type": "indicator", "id": f"indicator--{n}"} | each for n, each in enumerate(indicators)]
    return json.dumps(
        {"type": "bundle", "objects": [{"type": "identity", "name": "maker.example"}, *objects]}
    )


@pytest.mark.parametrize(
    "text",
    [
        "198.51.100.7\nevil.example",
        "\ufeff# a list\r\n\r\n  198.51.100.7 ; SBL1\r\nEVIL.example. # seen by maker.example\r\n",
        "Bad hosts from maker.example\r198.51.100.7#4#2\r*.evil.example // why\r",
        "198[.]51[.]100[.]7\nevil(dot)example",
        "hxxp://198.51.100[.]7:8080/bins/a.sh\nhxxps[://]user@evil[.]example/",
        '- 198.51.100.7:443\n"evil.example",\n',
        "::ffff:127.0.0.1\n198.51.100.7\n127.0.0.1 localhost\n255.255.255.255 broadcasthost\n"
        "fe80::1%lo0 localhost\n"
        "127.0.0.1\tlocalhost.localdomain evil.example\n0.0.0.0 0.0.0.0",
        "198.51.100.7 maker.example\n192.168.1.2 evil.example",
        "[Adblock Plus 2.0]\n! Title\n198.51.100.7\n||evil.example^\n"
        "@@||fine.example^\nfine.example##.advert",
        'Export\n\nSource;Type;Indicator\nmaker.example;IPv4;"198.51.100.7"\n;;\n'
        "x;FileName;bot.sh\n;domain;evil.example",
        '# Feed\n# "first_seen","ioc_value","reporter"\n"2027-01-01", "198.51.100.7:80", "maker.example"\n'
        '"2027-01-01", "evil.example", "x"',
        "Indicators,,\nseen,ip,by\n1,198.51.100.7,maker.example\n2,evil.example,x",
        "IPs:\n198.51.100.7 # first\nDomains:\nevil.example",
        "ip,domain,source\n198.51.100.7,,maker.example\n,evil.example,maker.example",
        "2027-01-01,198.51.100.7,maker.example\n2027-01-02,evil.example,maker.example",
        "# Format: ip, domain\n198.51.100.7,maker.example\nevil.example,maker.example",
        "#fields\tindicator\tindicator_type\tmeta.source\n198.51.100.7\tIntel::ADDR\tmaker.example\n"
        "bot.exe\tIntel::FILE_NAME\t-\nevil.example\tIntel::DOMAIN\t-\na@fine.example\tIntel::EMAIL\t-",
        bundle(
            {"pattern": "[ipv4-addr:value = '198.51.100.7']"},
            {"pattern": "[url:value='http://Evil.example/']"},
        ),
        bundle({"pattern": "[ipv4-addr:value IN ('198.51.100.7')] OR [domain-name:value = 'evil.example']"}),
        bundle(
            {
                "pattern": "[network-traffic:dst_ref.type = 'ipv4-addr' "
                "AND network-traffic:dst_ref.value = '198.51.100.7']"
            },
            {"pattern": "[domain-name:value = 'evil.example']", "valid_until": "2999-01-01T00:00:00Z"},
        ),
    ],
)
def test_lists_as_people_get_them(read, text):
    assert entries(read(text)) == BOTH


def test_packed_lists(read, tmp_path):
    text = "\n".join(BOTH).encode()
    with zipfile.ZipFile(tmp_path / "list.zip", "w") as archive:
        archive.writestr("list.txt", text)
    for packed in (gzip.compress(text), bz2.compress(text), (tmp_path / "list.zip").read_bytes()):
        assert entries(read(packed)) == BOTH


def test_other_ways_to_write_ranges_and_names(read):
    text = "198.51.100.1 - 198.51.100.9\n203.0.113.0/255.255.255.0\n"
    text += "[2001:db8::1]:443\nbücher.example\n192.0.2.1, 192.0.2.2"
    assert entries(read(text)) == [
        *("198.51.100.1-198.51.100.9", "203.0.113.0/255.255.255.0", "2001:db8::1"),
        *("xn--bcher-kva.example", "192.0.2.1", "192.0.2.2"),
    ]


def test_a_network_given_by_its_first_and_last_address(read):
    text = "# Start\tEnd\tNetmask\n198.51.100.0\t198.51.100.255\t24\t300\tA-NET\tNL\tabuse@maker.example\n"
    assert entries(read(text)) == ["198.51.100.0-198.51.100.255"]


def test_json_lines_are_refused_with_advice(read):
    with pytest.raises(InputError, match=r"line 2: .* get its plain or CSV form"):
        read('{"cidr": "198.51.100.0/24"}\n{"cidr": "203.0.113.0/24"}\n')


def test_it_says_what_it_skipped_and_why(read):
    lines = [
        "evil.example",
        "0.0.0.0/0",
        "::/0",
        "co.uk",
        "*.com",
        "10.0.0.0/8",
        "198.51.100.0/33",
        "1.2.3.999",
        "a" * 32,
    ]
    (note,) = read("\n".join(lines)).notes
    assert note.endswith(
        "list: 1 indicator, 8 lines skipped: 4 with a range or public suffix that would match far too much "
        "(first at line 2); "
        "2 with no address, range, domain or URL (first at line 7); 1 with a name or address "
        "that every site has (line 6); 1 with another type of indicator, such as a hash (line 9)."
    )


def test_stix_indicators_that_do_not_count(read):
    evil = {"pattern": "[domain-name:value = 'evil.example']"}
    listed = read(
        bundle(
            evil | {"valid_until": "2020-01-01T00:00:00.000Z"},
            evil | {"id": "twice", "revoked": True, "modified": "2026-02-01T00:00:00Z"},
            evil | {"id": "twice", "modified": "2026-01-01T00:00:00Z"},
            {"pattern": "[domain-name:value != 'fine.example']"},
            {"pattern": "[ipv4-addr:value = '8.8.8.8'] AND [file:name = 'bot']"},
            {"pattern": "[file:hashes.'SHA-256' = 'aa']"},
            {"pattern": "alert tcp any any", "pattern_type": "snort"},
            {"pattern": "[ipv4-addr:value ="},
        )
    )
    assert entries(listed) == []
    for said in (
        "7 objects skipped",
        "1 expired (object 2)",
        "1 revoked",
        "2 with a pattern",
        "2 with another",
    ):
        assert said in listed.notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# list\nToo many requests\n", "list, line 2: no address"),
        ("<!DOCTYPE html>\nmaker.example", "line 1: it is a web page"),
        ('{"type": "bundle",\n "objects": [', "list, line 2: not valid JSON"),
        ('{"error": "no such feed"}', "no STIX 2 bundle"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("evil.example".encode("utf-16"), "UTF-8"),
        (gzip.compress(b"evil.example")[:-6], "cannot be unpacked"),
        (gzip.compress(b"\n" * 10_000_001), "at most"),
    ],
    ids=range(8),
)
def test_bad_files_are_refused_with_their_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("base", ["198.51.0.0", "2001:db8::"])
def test_overlapping_ranges_of_several_lists_agree_with_a_plain_search(read, base):
    chance, start = random.Random(0), ipaddress.ip_address(base)
    ranges = [
        ipaddress.ip_network(
            (start + chance.randrange(8192), start.max_prefixlen - chance.randrange(9)), strict=False
        )
        for _ in range(80)
    ]
    index = Index([read("\n".join(map(str, ranges[n::2])), f"list{n}") for n in range(2)])
    addresses = [start + n for n in range(-3, 8300)]
    hi, lo = np.array([parse_address(str(each)) for each in addresses], np.uint64).T
    found = index.addresses(hi, lo, np.zeros(len(hi)), np.zeros(len(hi), bool))
    assert (found != UNLISTED).tolist() == [any(each in own for own in ranges) for each in addresses]
    for address, entry in zip(addresses, found.tolist(), strict=True):
        assert entry == UNLISTED or address in ipaddress.ip_network(index.describe(entry)[0])


def test_the_longest_listed_domain_is_named(read):
    index = Index([read("evil.example\nb.evil.example")])
    found = index.names(
        np.array([b"", b"x.example\na.b.evil.example\nevil.example", b"..", b"example"]), np.zeros(4)
    )
    assert (found.row.tolist(), found.name.tolist()) == ([1, 1], [b"a.b.evil.example", b"evil.example"])
    assert [index.describe(each) for each in found.entry] == [
        ("b.evil.example", "list, line 2"),
        ("evil.example", "list, line 1"),
    ]
