"""TON_IoT's network table and NSL-KDD, as far as they have UNSW-NB15's features. The rest is unknown."""

from dataclasses import replace

from redshank_core.conn_state import TCP_STATES
from redshank_core.features import FEATURE_NAMES
from redshank_core.vocabulary import FlowState
from trainer.data.columns import TON_IOT_COLUMNS
from trainer.data.sheets import Block

_TERMS = {
    "TON_IoT": {"credit": "Moustafa and others, TON_IoT, 2020", "terms": "Free for academic research"},
    "NSL-KDD": {"credit": "Tavallaee and others, NSL-KDD, 2009", "terms": "Citation requested"},
}
# NSL-KDD counts payload alone, where the other two count whole IP packets.
_NSL_KDD_COLUMNS = {"dur": "duration", "proto": "protocol_type", "sbytes": "src_bytes", "dbytes": "dst_bytes"}
_NSL_KDD_SERVICES = {
    "domain": "dns",
    "domain_u": "dns",
    "http_443": "ssl",
    "http_8001": "http",
    "ftp_data": "ftp-data",
    "pop_3": "pop3",
}
_SERVICES = ("dns", "http", "smtp", "ftp", "ftp-data", "pop3", "ssh", "ssl", "irc")
# Its other attacks gain access, from afar or as a user.
_NSL_KDD_CLASSES = {
    "normal": "Normal",
    **dict.fromkeys(("back", "land", "neptune", "pod", "smurf", "teardrop"), "DoS"),
    **dict.fromkeys(("apache2", "mailbomb", "processtable", "udpstorm"), "DoS"),
    **dict.fromkeys(("ipsweep", "mscan", "nmap", "portsweep", "saint", "satan"), "Reconnaissance"),
    "worm": "Worms",
    "": "",
}


def translated(block: Block) -> tuple[Block, dict[str, str]] | None:
    """With what the model card says of its data. None for any other table."""
    given = block.columns
    if {"conn_state", "type", *TON_IOT_COLUMNS.values()} <= given.keys():
        name, renamed, states, labels = "TON_IoT", TON_IOT_COLUMNS, given["conn_state"], given["type"]
    elif "kdd_attack" in given:
        name, renamed, states = "NSL-KDD", _NSL_KDD_COLUMNS, given["flag"]
        labels = [_NSL_KDD_CLASSES.get(_word(each), "Exploits") for each in given["kdd_attack"]]
    else:
        return None
    columns = dict.fromkeys(FEATURE_NAMES, ("nan",) * len(labels)) | {"label": labels}
    columns |= {ours: given[theirs] for ours, theirs in renamed.items()}
    columns["service"] = [_service(_word(each)) for each in given["service"]]
    columns["state"] = [
        _state(*each).name for each in zip(columns["proto"], states, columns["dbytes"], strict=True)
    ]
    return replace(block, columns=columns), _TERMS[name] | {"labels": "the authors'"}


def _word(cell: object) -> str:
    return str(cell).strip().lower()


def _service(name: str) -> str:
    name = _NSL_KDD_SERVICES.get(name, name)
    return name if name in _SERVICES else "-"


def _state(proto: object, conn_state: object, answer_bytes: object) -> FlowState:
    if _word(proto) == "tcp":
        return TCP_STATES.get(_word(conn_state).upper(), FlowState.CON)
    return FlowState.INT if _word(answer_bytes) == "0" else FlowState.CON
