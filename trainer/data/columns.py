"""What a table's columns are called, and what their cells mean."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from redshank_core.features import CATEGORICAL, FRACTIONAL, UNKNOWN_CODE
from redshank_core.labels import UNNAMED_ATTACK, class_of
from redshank_core.vocabulary import NORMAL

# The raw UNSW-NB15 files have no header; this is their order, in the train/test CSVs' spelling.
_RAW = """
srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service sload dload spkts
dpkts swin dwin stcpb dtcpb smean dmean trans_depth response_body_len sjit djit stime ltime sinpkt dinpkt
tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src
ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat label
"""
RAW_COLUMNS = tuple(_RAW.split())
# The raw files leave these blank where the train/test CSVs have 0.
RAW_BLANK_IS_ZERO = ("ct_flw_http_mthd", "is_ftp_login", "ct_ftp_cmd")
# NSL-KDD has no header either. We read its first six columns and its label.
NSL_KDD_COLUMNS = (
    *("duration", "protocol_type", "service", "flag", "src_bytes", "dst_bytes"),
    *[""] * 35,
    *("kdd_attack", "difficulty"),
)
TON_IOT_COLUMNS = {
    "dur": "duration",
    "proto": "proto",
    "spkts": "src_pkts",
    "dpkts": "dst_pkts",
    "sbytes": "src_ip_bytes",
    "dbytes": "dst_ip_bytes",
}
LABEL_COLUMNS = ("attack_cat", "category", "class", "detailed_label", "label")

BLANK = -1

_SPELLINGS = {
    "smeansz": "smean",
    "dmeansz": "dmean",
    "res_bdy_len": "response_body_len",
    "sintpkt": "sinpkt",
    "dintpkt": "dinpkt",
    "detailed-label": "detailed_label",
}
_LABELS = (
    dict.fromkeys(("", "-", "(empty)"), BLANK)
    | dict.fromkeys(("0", "0.0", "0,0"), NORMAL)
    | dict.fromkeys(("1", "1.0", "1,0"), UNNAMED_ATTACK)
)
_NO_VALUE = ("", "na", "n/a", "null")
_LARGEST = 2.0**64


class BadCellError(Exception):
    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def column_name(text: str) -> str:
    name = re.sub(r"[\s_]+", "_", text.strip().lower())
    return _SPELLINGS.get(name, name)


def label_code(text: str) -> int:
    """A category code, BLANK or UNNAMED_ATTACK. Raises ValueError."""
    return _LABELS[text.strip()] if text.strip() in _LABELS else class_of(text)


def labels(cells: Sequence[Any]) -> np.ndarray:
    return _convert(cells, label_code)


def codes(feature: str, cells: Sequence[Any]) -> np.ndarray:
    known = {name.lower(): code for code, name in reversed(list(enumerate(CATEGORICAL[feature])))}
    known[""] = known.get("-", UNKNOWN_CODE)

    def code(text: str) -> int:
        name = text.strip().rstrip(".\0").lower()
        # Copies prepared for other learners number these names, each in an order of its own.
        if re.fullmatch(r"-?\d+([.,]\d*)?", name):
            raise ValueError(
                f"{text!r:.40} is a number; this column must hold names, as in the original files"
            )
        return known.get(name, UNKNOWN_CODE)

    return _convert(cells, code)


def numbers(feature: str, cells: Sequence[Any], decimal_comma: bool) -> np.ndarray:
    """A blank is NaN: unknown."""

    def number(text: str) -> float:
        if text.strip().lower() in _NO_VALUE:
            return np.nan
        try:
            return float(text.replace(",", ".") if decimal_comma else text)
        except ValueError:
            raise ValueError(f"{text!r:.40} is not a number") from None

    try:
        values = np.array(cells, float)
    except (ValueError, TypeError):
        values = _convert(cells, number)
    for index in np.flatnonzero((values < 0) | (values >= _LARGEST))[:1]:
        raise BadCellError(index, f"{values[index]:g} is out of range")
    if decimal_comma and feature not in FRACTIONAL:
        for index in np.flatnonzero(values % 1 > 0)[:1]:
            raise BadCellError(
                index, f"{cells[index]} is not a whole number; save it without thousands separators"
            )
    return values


def _convert(cells: Sequence[Any], convert: Callable[[str], float]) -> np.ndarray:
    cells = list(cells)
    meaning = {}
    for cell in dict.fromkeys(cells):
        try:
            meaning[cell] = convert("" if cell is None else str(cell))
        except ValueError as error:
            raise BadCellError(cells.index(cell), str(error)) from error
    return np.array([meaning[cell] for cell in cells])
