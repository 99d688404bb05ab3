"""Zeek's conn.log as flows. `text` turns lines into columns, and `rows` columns into flow records."""

import re

ADDRESS_FIELD = "id[._]orig_h"


def is_zeek_log(start: bytes) -> bool:
    return re.search(rf"^\W*#separator|{ADDRESS_FIELD}".encode(), start, re.IGNORECASE) is not None


def is_conn_log(start: bytes) -> bool:
    """dns.log and most others have the addresses too."""
    return is_zeek_log(start) and b"conn_state" in start.lower()
