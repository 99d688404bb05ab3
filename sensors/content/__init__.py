"""Payload to facts. `inspector.Inspector` is the way in, and payload goes no further than this package.

`packets` finds each packet's conversation, `segments` puts TCP's bytes in order, and `delivery` hands them
to a protocol's reader, to the `shape`, and as `pieces` to the patterns. The facts then go to the meter.

Each protocol is one file, listed in `readers`, with two compiled functions:

    recognise(data, at, end, reading) -> int    its `Protocol` if these bytes begin a message of it, else 0
    read(data, at, end, reading) -> int         notes facts, and returns the offset where it wants to go on

Bytes from that offset on are held, up to `PAGE_BYTES`, and come again in front of the next ones. An offset
past `end` skips bytes that are yet to come. A datagram is always whole, and its offset is ignored.
"""
