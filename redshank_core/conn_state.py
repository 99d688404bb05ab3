"""Zeek's `conn_state` of a TCP connection, as the state that Argus would give it."""

from redshank_core.vocabulary import FlowState

TCP_STATES = {
    "S0": FlowState.REQ,
    **dict.fromkeys(("S1", "OTH"), FlowState.CON),
    **dict.fromkeys(("SF", "S2", "S3", "SH", "SHR"), FlowState.FIN),
    **dict.fromkeys(("REJ", "RSTO", "RSTR", "RSTOS0", "RSTRH"), FlowState.RST),
}
