import pytest

from redshank.synthetic.conversations import Connection
from redshank.synthetic.payloads import http_request, http_response, mqtt_connect
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    LAPTOP,
    LATER,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    detect,
    joined,
    neighbours,
    outline,
    polling,
    sent_by,
)
from tests.detector.zeek_log import as_zeek_log


@pytest.mark.parametrize("service", attacks.LOGIN_PORTS)
def test_a_dozen_tries_in_a_minute_and_a_half(service):
    (incident,) = detect(attacks.guessing(START, LAPTOP, CAMERA, service, tries=12, rate=1 / 8))
    assert outline([incident]) == [("brute_force", LAPTOP.ip, CAMERA.ip)]
    assert (incident.flow_count, incident.src_verified) == (12, True)


def test_fast_guessing_is_neither_a_flood_nor_a_new_behaviour_as_well():
    packets = polling(PLUG) + attacks.guessing(LATER, PLUG, CAMERA, "telnet", tries=1000, rate=200)
    assert outline(detect(packets)) == [("brute_force", PLUG.ip, CAMERA.ip)]


def test_guessing_in_a_capture_of_one_direction():
    packets = sent_by(attacks.guessing(START, LAPTOP, CAMERA), LAPTOP)
    assert outline(detect(packets)) == [("brute_force", LAPTOP.ip, CAMERA.ip)]


def test_a_few_mistyped_passwords_raise_nothing():
    assert detect(attacks.guessing(START, LAPTOP, CAMERA, tries=5)) == []


def test_a_client_that_connects_for_each_mqtt_message_raises_nothing():
    packets = []
    for n in range(100):
        connection = Connection(START + 2 * n, PLUG, 4000 + n, LAPTOP, 1883).open().ask(mqtt_connect("plug"))
        packets += connection.answer(b"\x20\x02\x00\x00").ask(b"\x30\x05\x00\x01ton").close().packets
    assert detect(packets) == []


def test_a_poller_that_is_challenged_before_each_request_raises_nothing():
    packets = []
    for n in range(200):
        status = "200 OK" if n % 2 else "401 Unauthorized"
        connection = Connection(START + n, LAPTOP, 4000 + n, CAMERA, 80).open().ask(http_request())
        packets += connection.answer(http_response(100, status)).close().packets
    assert detect(packets) == []


def spray(service, tries):
    return joined(
        attacks.guessing(START + 6 * n, LAPTOP, host, service, tries=tries, rate=1)
        for n, host in enumerate(neighbours(60))
    )


@pytest.mark.parametrize(("service", "tries"), [("ssh", 6), ("http", 6), ("telnet", 2), ("ftp", 2)])
def test_a_few_passwords_on_each_of_many_hosts(service, tries):
    assert outline(detect(spray(service, tries))) == [("brute_force", LAPTOP.ip, None)]


@pytest.mark.parametrize("service", ["ssh", "http"])
def test_a_script_that_visits_each_host_a_few_times_raises_nothing(service):
    assert detect(spray(service, 3)) == []


@pytest.mark.parametrize(("apart", "expected"), [(15, ["brute_force"]), (60, [])])
def test_ssh_sessions_with_room_for_several_passwords(apart, expected):
    packets = []
    for n in range(8):
        session = Connection(START + n * apart, LAPTOP, 40_000 + n, CAMERA, 22).open()
        session.answer(b"SSH-2.0-dropbear\r\n").ask(b"SSH-2.0-libssh\r\n").ask(bytes(1200)).answer(
            bytes(1400)
        )
        for _ in range(6):
            session.ask(bytes(84)).wait(2.2).answer(bytes(52))
        packets += session.close().packets
    assert [incident.kind for incident in detect(packets)] == expected


def session(time, client, server, port, *exchanges, pause=0):
    connection = Connection(time, client, 32_768 + int(time * 7) % 28_000, server, port).open()
    for asked, answered in exchanges:
        connection.ask(asked).wait(pause).answer(answered)
    return connection.close().packets


@pytest.mark.parametrize("service", ["ssh", "telnet", "ftp", "mqtt"])
def test_a_strangers_dozen_tries_in_a_zeek_log(service):
    log = as_zeek_log(attacks.guessing(START, STRANGER, CAMERA, service))
    assert outline(detect(log)) == [("brute_force", STRANGER.ip, CAMERA.ip)]


def test_three_passwords_in_each_telnet_session_of_a_zeek_log():
    tries = [(b"root\r\n", b"Password: "), (b"admin\r\n", b"\r\nLogin incorrect\r\n")] * 3
    log = as_zeek_log(
        joined(session(START + 14 * n, LAPTOP, CAMERA, 23, *tries, pause=1.5) for n in range(5))
    )
    assert outline(detect(log)) == [("brute_force", LAPTOP.ip, CAMERA.ip)]


def test_a_botnet_that_shares_out_the_passwords():
    bots = enumerate(attacks.strangers(20, ROUTER_MAC))
    packets = joined(attacks.guessing(START + 3 * n, bot, CAMERA, "telnet", tries=2) for n, bot in bots)
    assert outline(detect(packets)) == [("brute_force", None, CAMERA.ip)]


@pytest.mark.parametrize(("client", "expected"), [(STRANGER, ["brute_force"]), (LAPTOP, [])])
def test_short_sessions_with_a_database_count_only_from_outside(client, expected):
    packets = joined(session(START + n, client, CAMERA, 3306, (bytes(80), bytes(90))) for n in range(20))
    assert [incident.kind for incident in detect(packets)] == expected


@pytest.mark.parametrize(("lengths", "expected"), [(1, []), (5, ["brute_force"])])
def test_a_client_whose_password_was_changed_is_no_guesser(lengths, expected):
    packets = polling(PLUG, port=1883, end=LATER)
    for n in range(30):
        refusal = (mqtt_connect("plug" + "s" * (n % lengths)), b"\x20\x02\x00\x05")
        packets += session(LATER + 5 * n, PLUG, CLOUD, 1883, refusal)
    assert [incident.kind for incident in detect(packets)] == expected


def test_passwords_of_one_length_from_a_device_that_was_never_let_in():
    refusal = (mqtt_connect("plug"), b"\x20\x02\x00\x05")
    packets = polling(PLUG) + joined(session(LATER + 5 * n, PLUG, LAPTOP, 1883, refusal) for n in range(12))
    assert outline(detect(packets)) == [("brute_force", PLUG.ip, LAPTOP.ip)]


def test_snapshots_by_ftp_and_readings_by_mqtt_in_a_zeek_log_raise_nothing():
    login = (b"USER cam\r\n", b"331 Password\r\n"), (b"PASS x\r\n", b"230 Welcome\r\n")
    reading = (mqtt_connect("plug"), b"\x20\x02\x00\x00"), (b"\x30\x05\x00\x01ton", b"")
    packets = joined(session(START + 2 * n, PLUG, LAPTOP, 1883, *reading) for n in range(150))
    for time in range(START, START + 300, 10):
        packets += session(time, CAMERA, LAPTOP, 21, *login)
        packets += (
            Connection(time + 0.1, LAPTOP, 20, CAMERA, 5000 + time % 1000)
            .open()
            .answer(bytes(3000))
            .close()
            .packets
        )
    assert detect(as_zeek_log(packets)) == []


def ssh(time, client, sport):
    connection = Connection(time, client, sport, CAMERA, 22).open().answer(b"SSH-2.0-dropbear\r\n")
    return connection.ask(b"SSH-2.0-libssh\r\n").ask(bytes(1200)).answer(bytes(1400))


@pytest.mark.parametrize("read", [metered, as_zeek_log])
def test_many_outside_clients_that_each_leave_a_small_file_by_sftp_raise_nothing(read):
    clients = enumerate(attacks.strangers(60, ROUTER_MAC))
    sessions = (ssh(START + n, client, 40_000).ask(bytes(2000)).close() for n, client in clients)
    assert detect(read(joined(each.packets for each in sessions))) == []


@pytest.mark.parametrize("read", [metered, as_zeek_log])
def test_ssh_sessions_that_are_abandoned_after_a_try(read):
    sessions = (ssh(START + 5 * n, LAPTOP, 40_000 + n).ask(bytes(84)).answer(bytes(52)) for n in range(12))
    packets = joined(each.packets for each in sessions)
    assert outline(detect(read(packets))) == [("brute_force", LAPTOP.ip, CAMERA.ip)]


def test_ssh_sessions_that_stay_in_use_raise_nothing():
    sessions = [ssh(START + n, LAPTOP, 40_000 + n) for n in range(12)]
    for each in sessions * 6:
        each.wait(15).ask(bytes(52)).answer(bytes(52))
    assert detect(joined(each.packets for each in sessions)) == []


def test_guessing_from_the_port_of_ftps_data():
    sessions = (Connection(START + 5 * n, LAPTOP, 20, CAMERA, 22, seq=9000 * n) for n in range(12))
    packets = joined(each.open().ask(bytes(900)).answer(bytes(900)).close().packets for each in sessions)
    assert outline(detect(packets)) == [("brute_force", LAPTOP.ip, CAMERA.ip)]


@pytest.mark.parametrize(("rate", "expected"), [(1, []), (7, ["brute_force"])])
def test_passwords_of_one_length_on_a_usual_server_faster_than_a_client_retries(rate, expected):
    refusal = (mqtt_connect("plug"), b"\x20\x02\x00\x05")
    packets = polling(PLUG, port=1883, end=LATER)
    packets += joined(session(LATER + n / rate, PLUG, CLOUD, 1883, refusal) for n in range(600))
    assert [incident.kind for incident in detect(packets)] == expected


@pytest.mark.parametrize(
    "read", [as_zeek_log, lambda packets: metered(sent_by(packets, LAPTOP))], ids=["log", "one direction"]
)
def test_several_passwords_in_each_ftp_session_whose_refusals_are_unseen(read):
    tries = [(b"USER admin\r\n", b"331 Password\r\n"), (b"PASS x\r\n", b"530 Login incorrect\r\n")] * 4
    packets = joined(session(START + 14 * n, LAPTOP, CAMERA, 21, *tries, pause=1.5) for n in range(5))
    assert outline(detect(read(packets))) == [("brute_force", LAPTOP.ip, CAMERA.ip)]
