"""Zeek's conn.log as flows, and three more of its logs as their facts.

`text` turns lines into columns, `tables` lists the logs, and `rows` turns columns into flow records.
"""

import re

ADDRESS_FIELD = "id[._]orig_h"
# Each log with facts, and the columns that no other has together.
FACT_LOGS = {"dns": ("trans_id", "query"), "ssl": ("resumed", "established"), "http": ("trans_depth", "uri")}


def is_zeek_log(start: bytes) -> bool:
    return re.search(rf"^\W*#separator|{ADDRESS_FIELD}".encode(), start, re.IGNORECASE) is not None


def is_conn_log(start: bytes) -> bool:
    """dns.log and most others have the addresses too."""
    return is_zeek_log(start) and b"conn_state" in start.lower() and not fact_log_kind(start)


def fact_log_kind(start: bytes) -> str | None:
    words = set(re.findall(r"\w+", start.decode(errors="replace").lower()))
    kinds = (kind for kind, columns in FACT_LOGS.items() if words.issuperset(columns))
    return next(kinds, None) if is_zeek_log(start) else None
