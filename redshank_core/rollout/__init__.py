"""Models on Kafka.

The models topic carries two kinds of `messages`, both under a signature (`signing`): a release, which makes
a bundle a version, and an order, which says what the detectors are to run. A `catalogue` is the topic as a
reader with certain keys sees it. The `publisher` writes to it, and promotes nothing that misses the
`retained` attacks. Detectors answer in `reports`; `summary` joins both sides for people.
"""
