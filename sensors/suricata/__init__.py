"""The flow and netflow events of Suricata's eve.json as flows.

`text` turns lines into columns, and `rows` columns into flow records. `events` reads those with facts.
"""

import re

EVENT_TYPE = r'"event_type"\s*:\s*"'


def is_eve(start: bytes) -> bool:
    return re.search(EVENT_TYPE.encode(), start) is not None
