"""What a port is commonly for. `ROLES[port]` holds these bits."""

import numpy as np

WEB = 1
CLOUD = 2  # how devices ordinarily reach their makers
HOUSEKEEPING = 4  # names, time, addresses, NAT traversal
LOGIN = 8
ADMIN = 16  # remote administration and industrial control
REFLECTOR = 32  # UDP services that answer strangers, besides those below 1024
COMMAND = 64  # IRC and telnet, which botnets take orders over
STORE = 128  # mailboxes, file shares and databases
SECURE = 256  # cloud services over TLS, which offer a worm nothing
CONTROL = 512  # industrial control

# S7, Modbus, Niagara Fox, IEC 104, OPC UA, Omron FINS, DNP3, EtherNet/IP
_CONTROL_PORTS = (102, 502, 802, 1911, 4911, 2404, 4840, 4843, 9600, 20000, 44818)
_PORTS = {
    WEB: (80, 443, 8080, 8443),
    CLOUD: (
        *(80, 443, 8080, 8443, 53, 853, 123, 1883, 8883, 8884, 8886, 5671, 5672, 5683, 5684, 61613, 61614),
        *(5222, 5223, 5228, 4070, 3478, 5349, 554, 1935, 5060, 5061, 465, 587, 993, 995, 1194, 514, 6514),
    ),
    HOUSEKEEPING: (53, 67, 68, 123, 137, 546, 547, 853, 3478, 5351, 5353, 5355, 19302),
    LOGIN: (21, 22, 23, 2222, 2323, 3389, 5900, 5901),
    ADMIN: (
        *(21, 22, 23, 135, 445, 2222, 2323, 3389, 5555, 5900, 5901, 5985, 5986, 7547, 8291, 37215),
        *_CONTROL_PORTS,
    ),
    CONTROL: _CONTROL_PORTS,
    REFLECTOR: (1194, 1434, 1900, 3283, 3478, 3702, 4500, 5353, 5683, 10074, 11211, 27015, 37810, 47808),
    COMMAND: (23, 2323, *range(6660, 6670), 6697),
    STORE: (110, 143, 445, 1433, 3306, 5432, 6379),
    SECURE: (443, 853, 5223, 5228, 5349, 5671, 8883, 8884, 8886, 61614),
}

ROLES = np.zeros(65536, np.uint16)
for _role, _ports in _PORTS.items():
    ROLES[list(_ports)] |= _role
