"""Zeek's conn.log as flows. `parser` turns text into columns, and `rows` columns into flow records.

A row stays one flow however long it lasted: the log does not say when its packets came.
"""

import re

ADDRESS_FIELD = "id[._]orig_h"


def is_log(start: bytes) -> bool:
    return re.search(rf"^\W*#separator|{ADDRESS_FIELD}".encode(), start, re.IGNORECASE) is not None
