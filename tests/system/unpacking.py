"""Messages with their compression undone, so that a search sees all that they hold."""

import pyarrow as pa

from redshank_core.kafka.topics import Topic


def unpacked_stream(value):
    batch = pa.ipc.open_stream(value).read_next_batch()
    return value + b"".join(
        each.to_pybytes() for column in batch.columns for each in column.buffers() if each
    )


def unpacked(topic, record):
    if topic in (Topic.FLOWS, Topic.FEATURES):
        return unpacked_stream(record.value)
    if record.value and record.key.startswith(b"snapshot/"):
        return pa.CompressedInputStream(pa.py_buffer(record.value), "zstd").read()
    return record.value or b""
