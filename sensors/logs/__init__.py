"""What flow logs share. `parser` turns text into flows by way of `sensors.zeek` or `sensors.suricata`,
and `connections` joins the rows that tell of one connection.

A row stays one flow however long it lasted: a log does not say when its packets came.
"""


class LogError(Exception):
    """The text is no flow log, or cannot be followed any further."""
