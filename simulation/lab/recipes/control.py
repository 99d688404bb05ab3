"""Strangers at a Modbus controller or an MQTT broker; and the plant's and the home's own use of them."""

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import attack, ordinary

_CONTROLLER = """
from pymodbus.datastore import ModbusServerContext, ModbusSlaveContext
from pymodbus.server import StartTcpServer
StartTcpServer(context=ModbusServerContext(ModbusSlaveContext()), address=("0.0.0.0", 502))
"""
_WALK = """
import contextlib, socket, struct, sys
for code in range(1, int(sys.argv[2])):
    with socket.create_connection((sys.argv[1], 502), 0.3) as link, contextlib.suppress(OSError):
        link.sendall(struct.pack(">HHHBBHH", code, 0, 6, 1, code, 0, 1))
        link.recv(260)
"""
_ROOMS = ("kitchen", "hall", "garage", "attic")


def _polled_controller(lab: Lab) -> None:
    lab.device.write("/srv/controller.py", _CONTROLLER)
    lab.device.serve("python3 /srv/controller.py", 502)
    poll = f"stdbuf -oL mbpoll -c {lab.chance.randint(4, 20)} -l {lab.chance.choice([500, 1000])}"
    lab.inside("panel").start(f"{poll} {lab.device.ip}").expect("[1]:")


def _write(lab: Lab, client: Host, *, coils: bool = False, count: int = 1) -> None:
    values = " ".join(str(lab.chance.randrange(2 if coils else 1000)) for _ in range(count))
    options = f"-t {0 if coils else 4} -r {lab.chance.randint(1, 10)}"
    client.run(f"mbpoll {options} {lab.device.ip} {values}", "Written")
    lab.pause(2)


def _unwanted_writes(lab: Lab, attacker: Host) -> None:
    _polled_controller(lab)
    lab.pause(40)
    _write(lab, attacker)
    _write(lab, attacker, coils=True)
    _write(lab, attacker, count=lab.chance.randint(2, 8))


def _broker(lab: Lab) -> None:
    """The device is the broker, and a thermometer reports to it."""
    lab.device.write("/etc/mosquitto.conf", "listener 1883 0.0.0.0\nallow_anonymous true\nuser root\n")
    lab.device.serve("mosquitto -c /etc/mosquitto.conf", 1883)
    thermometer = lab.inside("thermometer")
    for room in lab.chance.sample(_ROOMS, 2):
        readings = f"while sleep {lab.chance.randint(2, 4)}; do echo 2$((RANDOM % 4)).$((RANDOM % 10)); done"
        thermometer.start(f"{readings} | mosquitto_pub -h {lab.device.ip} -i {room} -t home/{room}/heat -l")
    lab.pause(8)


@attack("ot", by="intruder")
def modbus_new_writer(lab: Lab) -> None:
    """A new host inside writes registers and a coil of a controller that a panel only polls."""
    _unwanted_writes(lab, lab.intruder)


@attack("ot")
def modbus_outside_writer(lab: Lab) -> None:
    """A host outside writes to a controller that a panel only polls."""
    _unwanted_writes(lab, lab.stranger)


@attack("ot", by="intruder")
def modbus_function_walk(lab: Lab) -> None:
    """A host tries one function code after another."""
    _polled_controller(lab)
    lab.pause(5)
    lab.intruder.write("/tmp/walk.py", _WALK)
    lab.intruder.run(f"python3 /tmp/walk.py {lab.device.ip} {lab.chance.randint(45, 70)}")


@attack("mqtt", by="intruder")
def mqtt_wildcard(lab: Lab) -> None:
    """A new client inside subscribes to every topic, and to the broker's own."""
    _broker(lab)
    lab.intruder.run(f"mosquitto_sub -h {lab.device.ip} -v -t '#' -t '$SYS/#' -W 12", "heat", check=False)


@attack("mqtt")
def mqtt_outside_wildcard(lab: Lab) -> None:
    """A client outside subscribes to every topic."""
    _broker(lab)
    lab.stranger.run(f"mosquitto_sub -h {lab.device.ip} -v -t '#' -C 6", "heat")


@ordinary
def modbus_engineer(lab: Lab) -> None:
    """An engineer's laptop, there from the start, reads and changes set points while a panel polls."""
    _polled_controller(lab)
    for _ in range(lab.chance.randint(6, 9)):
        lab.laptop.run(f"mbpoll -1 -c 10 {lab.device.ip}")
        lab.pause(2)
        _write(lab, lab.laptop, coils=lab.chance.random() < 0.3, count=lab.chance.randint(1, 3))


@ordinary
def modbus_wrong_address(lab: Lab) -> None:
    """A misconfigured logger keeps reading registers that do not exist."""
    _polled_controller(lab)
    lab.laptop.run(f"timeout 25 stdbuf -oL mbpoll -r 65530 -c 20 {lab.device.ip}", "Illegal", check=False)


@ordinary
def mqtt_dashboard(lab: Lab) -> None:
    """A dashboard subscribes with wildcards under its own prefix, and switches a light."""
    _broker(lab)
    dashboard = lab.laptop.start(
        f"mosquitto_sub -h {lab.device.ip} -i dash -t 'home/+/heat' -t 'lights/#' -v"
    )
    for state in ("on", "off", "on"):
        lab.pause(4)
        lab.laptop.run(f"mosquitto_pub -h {lab.device.ip} -q 1 -r -t lights/hall/set -m {state}")
    dashboard.expect("lights/hall/set off")
