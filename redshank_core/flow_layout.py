"""Flows as they are sent and saved: the fields of the first release, and apart from them those added since.

The first release reads its own fields, in exactly these types, and passes over whatever lies beside them. So
this first layout never changes, and any release can read the flows of any other.
"""

from collections.abc import Mapping

import numpy as np

from redshank_core.flows import FLOW, MISSING_FIELDS

_FIRST_FIELDS = (
    ("i8", "start end clock_shift released"),
    ("u8", "src_hi src_lo dst_hi dst_lo src_mac dst_mac src_claimed_mac dst_claimed_mac dhcp_mac"),
    ("i8", "spkts dpkts sbytes dbytes src_payload dst_payload http_body_bytes"),
    ("f8", "synack ackdat"),
    ("f4", "sinpkt dinpkt sjit djit"),
    ("i4", "sloss dloss http_requests ftp_logins login_failures"),
    ("u4", "stcpb dtcpb dhcp_address sampling"),
    ("u2", "swin dwin sport dport vlan proto missing"),
    ("u1", "family service state traits src_flags dst_flags sttl dttl icmp_type icmp_code"),
    ("S32", "dhcp_name"),
)
_FIRST = {name: np.dtype(kind) for kind, names in _FIRST_FIELDS for name in names.split()}
# The first layout's `missing` has 16 bits. This added field has the rest.
_MORE_MISSING, _FIRST_BITS = "more_missing", 16
_ADDED = {name: FLOW[name] for name in FLOW.names or () if name not in _FIRST}
_ADDED[_MORE_MISSING] = np.dtype("i8")

FIELD_TYPES = _FIRST | _ADDED
# Both without padding, which could hold stray memory.
FIRST_LAYOUT = np.dtype(list(_FIRST.items()))
ADDED_LAYOUT = np.dtype(list(_ADDED.items()))
_OPTIONAL = {_MORE_MISSING, *(name for names in MISSING_FIELDS.values() for name in names)}
REQUIRED_FIELDS = tuple(name for name in _FIRST if name not in _OPTIONAL)

Fields = Mapping[str, np.ndarray]


def split_flows(flows: np.ndarray) -> Fields:
    """A column for each of `FIELD_TYPES`."""
    first = {name: flows[name].astype(dtype, copy=False) for name, dtype in _FIRST.items()}
    return first | added_fields(flows)


def first_rows(flows: np.ndarray, layout: np.dtype = FIRST_LAYOUT) -> np.ndarray:
    rows = np.zeros(len(flows), layout)
    rows[:] = flows[list(_FIRST)]
    return rows


def added_fields(flows: np.ndarray) -> dict[str, np.ndarray]:
    more = flows["missing"] >> _FIRST_BITS
    return {name: more if name == _MORE_MISSING else flows[name] for name in _ADDED}


def join_flows(fields: Fields) -> np.ndarray:
    """Flows from any release's columns. A group that they lack, even in part, is 0 and marked missing.

    The caller has checked the types of the first layout's fields.
    """
    known = {name: fields[name] for name in _FIRST if name in fields}
    known |= {name: fields[name] for name, dtype in _ADDED.items() if has_field(fields, name, dtype)}
    lacked = FIELD_TYPES.keys() - known.keys()
    flows = np.zeros(len(known["released"]), FLOW)
    missing = known.pop("missing").astype(FLOW["missing"]) | known.pop(_MORE_MISSING, 0) << _FIRST_BITS
    for group, names in MISSING_FIELDS.items():
        if not lacked.isdisjoint(names):
            missing |= group.value
            known = {name: column for name, column in known.items() if name not in names}
    flows["missing"] = missing
    for name, column in known.items():
        if len(column):
            flows[name] = column
    return flows


def has_field(fields: Fields, name: str, dtype: np.dtype) -> bool:
    return name in fields and (fields[name].dtype, fields[name].shape[1:]) == (dtype.base, dtype.shape)


def added_rows(fields: Fields, layout: np.dtype = ADDED_LAYOUT) -> np.ndarray:
    rows = np.zeros(len(fields[_MORE_MISSING]), layout)
    for name in layout.names or ():
        rows[name] = fields[name]
    return rows


def unpack(*parts: np.ndarray) -> Fields:
    return {name: rows[name] for rows in parts for name in rows.dtype.names or ()}
