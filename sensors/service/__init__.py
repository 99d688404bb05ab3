"""The sensor service.

A `source` yields flows: `live` capture through `dumpcap`, a `sniffer`'s pipe, a `followed_log`, a `collector`
of flow exports, or `files`. The `publisher` sorts them by segment and numbers their batches. Those wait in
the `outbox`, and in the `spool` on disk while Kafka is away, until the `delivery` thread has had them
acknowledged. What arrives during the `warm_up` waits in a `backlog`.

A followed log takes its rows from a `log_walk`, which reads each file as a `log_stream` and finds
`rotated_logs`. Its batches pass through the `bookmark` on their way to the outbox.
"""
