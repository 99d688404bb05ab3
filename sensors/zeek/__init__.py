"""Zeek's conn.log as flows. `parser` turns text into columns, and `rows` columns into flow records.

A row stays one flow however long it lasted: the log does not say when its packets came.
"""

import codecs
import re

ADDRESS_FIELD = "id[._]orig_h"


def is_log(start: bytes) -> bool:
    return re.search(rf"^\W*#separator|{ADDRESS_FIELD}".encode(), start, re.IGNORECASE) is not None


def wrong_encoding(start: bytes) -> str | None:
    """As after PowerShell's `>`, or a spreadsheet's "Unicode text"."""
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "this is text in UTF-16; save it as UTF-8" if is_utf16 else None
