"""The sensor service.

A `source` yields flows: `live` capture through `dumpcap`, or `files`. The `publisher` sorts them by segment
and numbers their batches. Those wait in the `outbox`, and in the `spool` on disk while Kafka is away,
until the `delivery` thread has had them acknowledged.
"""
