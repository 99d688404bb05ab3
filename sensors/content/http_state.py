"""What the HTTP reader keeps of one direction."""

from enum import IntEnum

# Places in a stream's state. `LENGTH` is of the body or chunk, and `ASKED` has four bits for each of the
# `WAITING` requests that have had no response yet, with the latest lowest. A response is `ANSWERING` one.
PHASE, SEEN, LENGTH, STATUS, ASKED, WAITING, ANSWERING, IN_LONG_LINE = range(8)
UNKNOWN_LENGTH = -1


class Phase(IntEnum):
    START = 0
    HEADERS = 1
    BODY = 2
    CHUNK_SIZE = 3
    TRAILERS = 4
    # Until a segment begins with a message: after a loss, in a body of no length, or in a tunnel.
    ADRIFT = 5


class Seen(IntEnum):
    """Bits for what the current message has shown."""

    HOST_NAME = 1
    USER_AGENT = 2
    MOZILLA = 4
    LANGUAGE = 8
    CHUNKED = 16
    ENCODED = 32
    MEDIA = 64
    BODY = 128


class Asked(IntEnum):
    """Bits for what a request's response must be read by."""

    HEAD = 1
    CONNECT = 2
    LOGIN = 4
    FORM_LOGIN = 8
