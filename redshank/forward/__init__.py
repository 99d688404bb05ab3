"""`redshank alerts forward`: the alerts topic, and word of the system's health, to other tools.

Each destination is a `route` with its own threads and its own `bookmark` in Kafka, so none waits for another.
A route takes what its `selection` lets through to its `dispatcher`, which retries until the destination's
sender (`file`, `syslog`, `mqtt`, `webhook`) returns, and only then moves the bookmark. `health` turns what
`redshank status` would list into events for every route.
"""
