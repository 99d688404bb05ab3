"""The feature record: a flow beside its 42 UNSW-NB15 features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redshank_core.flows import Missing, concat
from redshank_core.vocabulary import PROTO_NAMES, SERVICE_NAMES, STATE_NAMES

# In the order of the train/test CSVs.
_NAMES = """
dur proto service state spkts dpkts sbytes dbytes rate sttl dttl sload dload sloss dloss sinpkt dinpkt
sjit djit swin stcpb dtcpb dwin tcprtt synack ackdat smean dmean trans_depth response_body_len
ct_srv_src ct_state_ttl ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm is_ftp_login
ct_ftp_cmd ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports
"""
FEATURE_NAMES: tuple[str, ...] = tuple(_NAMES.split())
COLUMN: dict[str, int] = {name: index for index, name in enumerate(FEATURE_NAMES)}

# These features hold a code: an index into their names.
CATEGORICAL: dict[str, tuple[str, ...]] = {
    "proto": PROTO_NAMES,
    "service": SERVICE_NAMES,
    "state": STATE_NAMES,
}
# The code of a name that is in none of those lists.
UNKNOWN_CODE = -1

# The other features are whole numbers.
FRACTIONAL = frozenset(
    ("dur", "rate", "sload", "dload", "sinpkt", "dinpkt", "sjit", "djit", "tcprtt", "synack", "ackdat")
)

# The features that each bit of a flow's `missing` makes unknown.
MISSING_FEATURES: dict[Missing, tuple[str, ...]] = {
    Missing.TTL: ("sttl", "dttl", "ct_state_ttl"),
    Missing.LOSS: ("sloss", "dloss"),
    Missing.GAPS: ("sinpkt", "dinpkt", "sjit", "djit"),
    Missing.WINDOW: ("swin", "dwin"),
    Missing.SEQUENCE: ("stcpb", "dtcpb"),
    Missing.HANDSHAKE: ("tcprtt", "synack", "ackdat"),
    Missing.APPLICATION: (
        "trans_depth",
        "response_body_len",
        "ct_flw_http_mthd",
        "is_ftp_login",
        "ct_ftp_cmd",
    ),
}


@dataclass(frozen=True)
class FeatureBatch:
    """Row `i` of `values` (float64, a column per feature, NaN where unknown) describes `flows[i]`.

    Order and watermark are those of a `FlowBatch`.
    """

    flows: np.ndarray
    values: np.ndarray
    watermark: int

    def __len__(self) -> int:
        return len(self.flows)

    @staticmethod
    def join(batches: Sequence["FeatureBatch"]) -> "FeatureBatch":
        """One batch from one or more consecutive ones."""
        flows = concat([batch.flows for batch in batches])
        values = np.concatenate([batch.values for batch in batches])
        return FeatureBatch(flows, values, batches[-1].watermark)
