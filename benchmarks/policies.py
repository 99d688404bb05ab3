"""A policy for the fleet of `workloads.ordinary`."""

_DEVICE = """\
[[rule]]
name = "Device {number}"
from = ["10.0.{subnet}.{host}"]
allow = [
  {{ to = ["10.0.0.1"], ports = [53, 123] }},
  {{ to = ["10.0.0.2"], ports = [1883], operations = ["read", "write"] }},
  {{ to = ["10.0.0.3"], ports = [80, "udp/5004"], hours = "06:00-22:{minute:02}" }},
  {{ names = ["cloud.example", "fleet{number}.example"], ports = [443] }},
]
"""
_BROKER = """\
[[rule]]
name = "The broker serves MQTT alone"
to = ["10.0.0.2"]
allow = [{{ from = ["{clients}"], ports = [1883] }}]
"""


def fleet_policy(rules: int, broker_clients: str) -> str:
    """A rule for each device, which ordinary traffic keeps, and one for the flooded broker."""
    devices = (
        _DEVICE.format(number=number, subnet=1 + number // 250, host=1 + number % 250, minute=number % 60)
        for number in range(rules - 1)
    )
    return "\n".join(['timezone = "Europe/Oslo"', _BROKER.format(clients=broker_clients), *devices])
