"""What may be blocked, and that the summaries agree with it."""

import pytest

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams
from redshank.synthetic.payloads import NTP_REPLY, NTP_REQUEST
from redshank_core.incident import Response
from redshank_core.state import decode_state, encode_state
from tests.detector.builders import (
    CAMERA,
    GATEWAY,
    LATER,
    PLUG,
    START,
    STRANGER,
    call,
    detect,
    joined,
    neighbours,
    new_detector,
    outside,
    polling,
    segment,
    unanswered,
)
from tests.detector.test_intel import visit
from tests.dns_messages import lookups

RELIANCE = {
    "time": datagrams(START, PLUG, 123, STRANGER, 123, NTP_REQUEST, NTP_REPLY),
    "resolver": lookups(START, PLUG, STRANGER, ["fine.example"]),
    "another name": visit(START, PLUG, STRANGER, "fine.example"),
    "its maker's cloud": polling(PLUG, STRANGER, end=LATER),
}


def guessing(time, source, target=CAMERA):
    tries = (Connection(time + 3 * n, source, 40_000 + n, target, 23).open() for n in range(15))
    return joined(
        each.answer(b"login: ").ask(b"user%d\r\n" % n).answer(b"Login incorrect\r\n").close().packets
        for n, each in enumerate(tries)
    )


def reverse_shell(time, server):
    shell = Connection(time, CAMERA, 40_000, server, 4444).open().wait(1).answer(b"id\n")
    return shell.ask(b"uid=0(root) gid=0(root) groups=0(root)\n").close().packets


def test_an_outside_guesser_and_a_command_server_may_be_blocked():
    incidents = detect(guessing(START, STRANGER, PLUG) + reverse_shell(START + 100, outside("185.10.20.31")))
    assert [(each.kind, each.response.block) for each in incidents] == [
        ("brute_force", (STRANGER.ip,)),
        ("shell", ("185.10.20.31",)),
    ]


def test_no_inside_address_and_no_outside_victim_is_blocked():
    incidents = detect(
        guessing(START, PLUG) + guessing(START + 100, CAMERA, STRANGER) + reverse_shell(START, PLUG)
    )
    assert len(incidents) == 3
    assert {each.response for each in incidents} == {Response()}


def test_a_scan_that_anybody_could_forge_is_not_blocked():
    (incident,) = detect(joined(unanswered(START + n / 10, STRANGER, CAMERA, n) for n in range(1, 200)))
    assert (incident.kind, incident.response) == ("scan", Response())


def test_a_handshake_that_was_sent_blind_proves_nothing():
    packets = [
        segment(START + port / 10 + step / 100, *ends, flags)
        for port in range(1, 200)
        for there, back in [((STRANGER, 40_000, CAMERA, port), (CAMERA, port, STRANGER, 40_000))]
        for step, (ends, flags) in enumerate([(there, "S"), (back, "SA"), (there, "A"), (back, "R")])
    ]
    (incident,) = detect(packets)
    assert (incident.src_ip, incident.response) == (STRANGER.ip, Response())


@pytest.mark.parametrize("reliance", RELIANCE)
def test_what_the_devices_rely_on_is_not_blocked(reliance):
    incidents = detect([*RELIANCE[reliance], *guessing(LATER, STRANGER)])
    assert [each.response for each in incidents] == [Response(shared=(STRANGER.ip,))]


def test_reliance_is_saved_with_the_baselines():
    before, after = new_detector(), new_detector()
    detect(RELIANCE["time"], before)
    after.restore_segment("lab", decode_state(encode_state(before.snapshot_segment("lab", learnt_only=True))))
    assert detect(guessing(START + 100, STRANGER), after)[0].response.shared == (STRANGER.ip,)


@pytest.mark.parametrize(
    ("packets", "blocked"),
    [
        (call(START, CAMERA, STRANGER), True),
        (visit(START, CAMERA, STRANGER, STRANGER.ip), True),
        (visit(START, CAMERA, STRANGER, "maker.example"), False),
        ([*RELIANCE["time"], *call(START + 5, CAMERA, STRANGER)], False),
        (call(START, CAMERA, outside("8.8.8.8")), False),
        (unanswered(START, CAMERA, STRANGER, 6667), False),
        (arp_lookup(START - 99, CAMERA, GATEWAY) + unanswered(START, CAMERA, STRANGER, 6667), True),
    ],
    ids=range(7),
)
def test_a_summary_says_to_block_just_what_the_blocklist_holds(tmp_path, packets, blocked):
    (tmp_path / "list").write_text(f"{STRANGER.ip}\n8.8.8.8")
    incidents = detect(packets, new_detector(intel=[tmp_path / "list"]))
    assert {(bool(each.response.block), "block that address" in each.summary) for each in incidents} == {
        (blocked, blocked)
    }


@pytest.mark.parametrize("known", [True, False])
def test_only_a_verified_sender_is_to_be_isolated(known):
    sweep = joined(unanswered(START + n / 20, CAMERA, host, 23) for n, host in enumerate(neighbours(100)))
    (incident,) = detect(arp_lookup(START - 99, CAMERA, GATEWAY) * known + sweep)
    said = ("isolate" in incident.summary, "may be forged" not in incident.summary)
    assert (incident.src_verified, *said) == (known, known, known)
