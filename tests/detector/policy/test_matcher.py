import random

import numpy as np

from detector.policy import matcher
from detector.policy.calls import Calls
from detector.policy.range_sets import Addresses
from detector.policy.rules import Entry, Hosts, Operation, Rule
from redshank_core.addresses import IPV4_PREFIX

BASES = (IPV4_PREFIX, IPV4_PREFIX + 2**32 - 40, 0xFD << 120, 2**128 - 40, 2**63 - 20)
NAMES = ("", "a.example", "b.a.example", "ba.example", "example", "a-b.example")


def some_hosts(chance):
    firsts = [chance.choice(BASES) + chance.randrange(30) for _ in range(chance.randint(1, 4))]
    return tuple(
        Hosts(each, each + chance.randint(1, 10), chance.choice([None, None, True, False])) for each in firsts
    )


def some_entry(chance):
    parts = {
        "senders": some_hosts(chance),
        "receivers": some_hosts(chance),
        "services": ((chance.randrange(5), chance.randrange(5, 9)),),
        "names": (chance.choice(["", "."]) + chance.choice(NAMES[1:]),),
        "allows": False,
    }
    return Entry(**{name: value for name, value in parts.items() if chance.random() < 0.3})


def has(hosts, party):
    return any(each.first <= party[0] < each.end and each.home in (None, party[1]) for each in hosts)


def breaks(rule, sender, receiver, service, name):
    fitting = (
        entry.allows
        for entry in rule.entries
        if has(entry.senders, sender)
        and has(entry.receivers, receiver)
        and any(first <= service < end for first, end in entry.services)
        and all(f".{name}".endswith(each) if each[0] == "." else name == each for each in entry.names)
    )
    return has(rule.senders, sender) and has(rule.receivers, receiver) and not next(fitting, False)


def addresses(parties):
    halves = np.array([divmod(address, 2**64) for address, _ in parties], np.uint64).view(np.int64)
    return Addresses(*halves.T, np.array([home for _, home in parties]))


def test_it_agrees_with_trying_each_rule_on_each_call(monkeypatch):
    monkeypatch.setattr(matcher, "_PAIRS", 300)
    chance = random.Random(1)
    rules = [
        Rule(str(n), tuple(some_entry(chance) for _ in range(n % 4)), some_hosts(chance), some_hosts(chance))
        for n in range(300)
    ]

    def party():
        return chance.choice(BASES) + chance.randrange(40), chance.random() < 0.5

    made = [(party(), party(), chance.randrange(10), chance.choice(NAMES)) for _ in range(700)] * 2
    senders, receivers, services, names = zip(*made, strict=True)
    zero, no = np.zeros(len(made), int), np.zeros(len(made), bool)
    calls = Calls(
        *(np.arange(len(made)), addresses(senders), addresses(receivers), np.array(services), zero, zero),
        *(zero + Operation.CONNECT, no, no, np.arange(len(made)), no, zero, zero, np.array(names, "S")),
    )
    expected = [
        (row, number)
        for row, call in enumerate(made)
        for number in [n for n, each in enumerate(rules) if breaks(each, *call)][: matcher.MAX_BREACHES]
    ]
    found = matcher.Matcher(rules).breaches(calls)
    assert len(expected) > 500
    assert list(zip(found.call.tolist(), found.rule.tolist(), strict=True)) == expected
