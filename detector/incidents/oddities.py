"""What the classifier found odd about a flow, in an operator's words."""

import numpy as np

from redshank_core.facts import BYTE_CLASSES
from redshank_core.features import CATEGORICAL
from redshank_core.incident import FeatureWeight
from redshank_core.model.inputs import NAMED_INPUTS, SHAPE_PARTS, packets_of, profile_of, widened
from redshank_core.model.scoring import Scorer

_SHOWN, _LEAST_WEIGHT = 5, 0.01
# For the inputs that say the same thing: the words for a lower value than is usual, and for a higher one.
_WORDS = {
    "dur": ("a very short connection", "a long connection"),
    "spkts": ("few packets sent", "many packets sent"),
    "dpkts": ("little or no answer", "many packets in answer"),
    "sbytes": ("little data sent", "much data sent"),
    "dbytes response_body_len": ("little or no answer", "much data in answer"),
    "rate sload dload": ("a slow exchange", "a fast exchange"),
    "sinpkt dinpkt": ("packets in quick succession", "long pauses between packets"),
    "sjit djit": ("evenly timed packets", "unevenly timed packets"),
    "sloss dloss": ("no packet sent again", "packets sent again"),
    "smean": ("small packets sent", "large packets sent"),
    "dmean": ("small answers", "large answers"),
    "sttl dttl ct_state_ttl swin dwin stcpb dtcpb": ("unusual packet headers",) * 2,
    "tcprtt synack ackdat": ("a quick or missing handshake", "a slow handshake"),
    "ct_srv_src ct_src_dport_ltm": ("a service that it seldom calls", "many calls to one service"),
    "ct_src_ltm": ("a sender that is otherwise quiet", "many connections from one sender"),
    "ct_dst_ltm ct_srv_dst": ("a host that is seldom called", "many connections to one host"),
    "ct_dst_src_ltm": ("two hosts that seldom talk", "many connections between the two"),
    "ct_dst_sport_ltm": ("ever new source ports", "many connections from one port"),
    "is_sm_ips_ports": ("different ends", "the same address and port at both ends"),
    "is_ftp_login ct_ftp_cmd": ("no FTP login", "an FTP login"),
    "trans_depth ct_flw_http_mthd requests": ("no web request", "web requests"),
    "recognised": ("a protocol that is none of the usual ones", "the protocol that it speaks"),
    "encrypted": ("neither TLS nor SSH", "an encrypted session"),
    "name_length longest_label": ("a short name or none", "a long name"),
    "name_labels": ("a short name or none", "a name of many parts"),
    "name_digit_share": ("a name without digits", "a name full of digits"),
    "name_vowel_share": ("no name that can be pronounced", "the spelling of its name"),
    "questions": ("no lookup", "the number of its lookups"),
    "answer_length": ("empty answers to lookups", "large answers to lookups"),
    "failed_lookup_share": ("lookups that never fail", "lookups of names that do not exist"),
    "data_record_types": ("lookups of addresses", "lookups of records that can carry data"),
    "post_share": ("nothing posted", "data posted to a web server"),
    "client_error_share": ("requests that all succeed", "requests that the server refuses"),
    "bare_address": ("a request to a named host", "a request to a bare address"),
    "no_user_agent": ("a client that names itself", "a client that does not name itself"),
    "browser": ("a client that is no browser", "a client that claims to be a browser"),
    "in_session": ("no cookie, login or referring page", "a cookie, login or referring page"),
    "program_body": ("no program in transit", "a program or script in transit"),
    "odd_echoes": ("pings with plain filler", "pings that carry data"),
    "altered_echoes": ("pings that are echoed", "ping replies that differ from their requests"),
}
WORDS = {name: words for names, words in _WORDS.items() for name in names.split()}
_STATES = {
    "INT": "no answer",
    "REQ": "no answer",
    "ACC": "a handshake that is never finished",
    "RST": "a connection that is reset",
    "CON": "an exchange that is left open",
}
_CONTROL, _SPACE, _LOWER, _UPPER, _DIGIT, _SEPARATOR, _PUNCTUATION, _HIGH = range(BYTE_CLASSES)
_SHORT_MESSAGE_BYTES = 100


def oddities(scorer: Scorer, stored: np.ndarray) -> tuple[FeatureWeight, ...]:
    """`stored` is a flow's inputs, or its 42 features alone. The weightiest come first."""
    rows, bundle = widened(stored[np.newaxis]), scorer.bundle
    usual = zip(
        bundle.preprocess.features, bundle.preprocess(rows)[0], bundle.reference.benign_median, strict=False
    )
    higher = {name for name, scaled, median in usual if scaled > median + 1e-3}
    names, weights, found = (*NAMED_INPUTS, *SHAPE_PARTS), scorer.explain(rows)[0], []
    for column in np.argsort(-weights, kind="stable")[:_SHOWN]:
        if weights[column] >= _LEAST_WEIGHT:
            name = names[column]
            value = None if name in SHAPE_PARTS else _value(name, float(stored[column]))
            meaning = _meaning(name, value, name in higher, rows[0])
            found.append(
                FeatureWeight(
                    name=name, value=value, weight=round(float(weights[column]), 2), meaning=meaning
                )
            )
    return tuple(found)


def _value(name: str, value: float) -> float | str | None:
    if not np.isfinite(value):
        return None
    if name in CATEGORICAL:
        return CATEGORICAL[name][int(value)] if 0 <= value < len(CATEGORICAL[name]) else None
    return value


def _meaning(name: str, value: float | str | None, higher: bool, row: np.ndarray) -> str:
    match name:
        case "byte_profile":
            sent, answered = map(_content, profile_of(row))
            if sent and answered and sent != answered:
                return f"{sent} answered by {answered}"
            return f"{sent or answered} {'both ways' if sent == answered else 'sent' if sent else 'received'}"
        case "first_packets":
            return _exchange(packets_of(row))
        case "proto":
            return f"its use of {str(value or 'a rare protocol').upper()}"
        case "service":
            return (
                "a service that is none of the usual ones"
                if value in ("-", None)
                else f"its use of {str(value).upper()}"
            )
        case "state":
            return _STATES.get(str(value), "a connection that is closed at once")
    return WORDS[name][higher]


def _content(shares: np.ndarray) -> str:
    if not shares.any():
        return ""
    if shares[_HIGH] > 0.3:
        return "random-looking bytes"
    if shares[_CONTROL] + shares[_HIGH] > 0.2:
        return "binary data"
    if shares[_PUNCTUATION] > 0.08:
        return "text thick with symbols"
    if shares[_SPACE] < 0.04 or shares[_DIGIT] > 0.35:
        return "encoded-looking text"
    return "plain text"


def _exchange(sizes: np.ndarray) -> str:
    """`sizes` are negative for what the answering side sent."""
    kind = "short messages" if np.median(np.abs(sizes)) < _SHORT_MESSAGE_BYTES else "long messages"
    turns = np.count_nonzero(np.diff(np.sign(sizes)))
    if turns == 0:
        return f"{kind} in one direction only"
    if sizes[0] < 0:
        return f"{kind} that the called host begins"
    return f"{kind} back and forth" if turns > 2 else "the sizes and timing of its request and answer"
