"""Data too large for one message: compressed, cut into chunks, and described by a manifest sent last."""

import hashlib
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict, Field

from redshank_core.kafka.records import UnreadableError

CHUNK_BYTES = 900_000


class Chunked(BaseModel):
    """What a manifest has to say for the chunks to be joined and checked."""

    model_config = ConfigDict(frozen=True)

    chunks: int = Field(ge=1)
    size: int = Field(ge=0)
    sha256: str


def split(data: bytes) -> tuple[Chunked, list[bytes]]:
    import pyarrow as pa

    packed = pa.Codec("zstd", 1).compress(data, asbytes=True)
    chunks = [packed[at : at + CHUNK_BYTES] for at in range(0, len(packed), CHUNK_BYTES)]
    return Chunked(chunks=len(chunks), size=len(data), sha256=hashlib.sha256(packed).hexdigest()), chunks


def join(described: Chunked, chunks: Iterable[bytes], max_bytes: int) -> bytes:
    import pyarrow as pa

    if described.size > max_bytes:
        raise UnreadableError(f"{described.size:,} bytes are more than the limit of {max_bytes:,}")
    packed = b"".join(chunks)
    if hashlib.sha256(packed).hexdigest() != described.sha256:
        raise UnreadableError("a chunk is missing or damaged")
    try:
        return pa.Codec("zstd").decompress(packed, described.size, asbytes=True)
    except (pa.ArrowException, OSError) as error:
        raise UnreadableError(f"the chunks do not unpack to {described.size:,} bytes") from error
