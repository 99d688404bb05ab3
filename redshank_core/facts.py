"""The facts of a flow record: what its sensor read in the content. `fact_codes` and `signs` have the codes.

They are names, descriptions, counts and ids, and never payload. Each group says how packets add up to a
record. What is of the whole conversation stands in each of its records.
"""

from enum import IntEnum

import numpy as np

NAMES_BYTES, IDENTITY_BYTES, PATTERN_IDS_BYTES, DHCP_OPTIONS_BYTES = 256, 48, 48, 16
# Between the entries of `names` and of `src_patterns`. Control bytes in a name have become question marks.
SEPARATOR = b"\n"
# Control, white space, lower case, upper case, digits, the separators -./:=_, and other punctuation, high.
BYTE_CLASSES = 8
SHAPE_BYTES, FIRST_PACKETS = 1024, 12


class NameSource(IntEnum):
    """What `names` holds. A later one here replaces an earlier one."""

    NONE = 0
    # What a TLS client gave as the server's name was an IPv4 address.
    ADDRESS = 1
    # The server's name, of the whole conversation.
    DNS_ANSWER = 2
    HTTP = 3
    TLS = 4
    QUIC = 5
    # The names that mDNS, LLMNR or NBNS answers spoke for, as many as fit.
    CLAIMS = 6
    # Each different name that was asked for. One that does not fit starts a new record.
    QUESTIONS = 7


# Added up, as far as 65,535.
COUNTS = {
    "lookups": (
        "questions",
        "question_bytes",  # of their names
        "responses",
        "answer_bytes",  # of the records' data
        "failed_lookups",  # no such name
        "unasked_responses",  # that fit no question, though the questions were captured
        "conflicting_responses",  # a second one to a question, with other content
    ),
    "offers": ("offers",),  # DHCP offers and grants, and router advertisements
    "requests": (
        "gets",  # and HEAD, and RTSP's DESCRIBE
        "posts",
        "puts",  # and PATCH and DELETE
        "other_methods",
        "status_2xx",
        "status_3xx",
        "status_4xx",
        "status_5xx",
        "not_found",
        "new_paths",  # that this client has not lately asked of this server; also CoAP's, and registers
    ),
    "operations": (
        "reads",  # and what MQTT delivers
        "writes",
        "controls",  # start, stop, restart, operate
        "programs",  # a program or firmware is moved
        "identifies",  # and a subscription to MQTT's $SYS/#
        "subscribes_all",
        "refusals",
        "malformed",
        "new_functions",  # function codes that this client has not lately sent to this server
        "new_units",  # the same for unit, station or slot addresses
    ),
    "logins": (
        "logins",
        "new_logins",  # with a pair that this client has not lately tried on this server
        "default_logins",  # with a factory default
        "accepted_logins",
        "refused_logins",
    ),
    "echoes": (
        "odd_echoes",  # pings and replies whose data is no filler
        "new_echo_bytes",  # of their data, which the one before did not have
        "altered_echoes",  # replies that do not repeat their request
    ),
}
# Bits, joined.
FLAGS = {
    "lookups": ("record_types", "results"),
    "offers": ("offer_traits",),
    "requests": ("request_traits", "request_bodies", "response_bodies"),
}
# Kept from the first packet that has any of a block. Addresses are a high and a low half.
ANSWERS = np.dtype([("answers", "u8", (2, 2))])
OFFER = np.dtype(
    [
        ("offered_resolver", "u8", 2),
        ("offered_prefix", "u8"),
        ("offered_server", "u4"),
        ("offered_router", "u4"),
        ("router_lifetime", "u8"),
    ]
)
# Of what one side sent, as `src_` and `dst_` fields. The shape is of the conversation's first kilobyte.
SIDE = np.dtype(
    [
        ("signs", "u8"),
        ("patterns", f"S{PATTERN_IDS_BYTES}"),
        ("byte_classes", "u2", BYTE_CLASSES),
        # Neighbours, by the class of the first and then of the second. As far as 255.
        ("byte_pairs", "u1", BYTE_CLASSES**2),
    ]
)

FACTS = np.dtype(
    [
        *ANSWERS.descr,
        *OFFER.descr,
        *((f"{side}_{name}", SIDE[name]) for side in ("src", "dst") for name in SIDE.names or ()),
        *((name, "u2") for group in (COUNTS, FLAGS) for names in group.values() for name in names),
        # The conversation's first packets with data: negative sizes are `dst`'s, and gaps are milliseconds.
        ("first_sizes", "i2", FIRST_PACKETS),
        ("first_gaps", "u2", FIRST_PACKETS),
        ("protocol", "u1"),
        ("name_source", "u1"),
        ("identity_source", "u1"),
        # Text from the network, with its ASCII letters in lower case.
        ("names", f"S{NAMES_BYTES}"),
        # Text from the network: how `src` describes itself.
        ("identity", f"S{IDENTITY_BYTES}"),
        # The codes of the options that a DHCP client asks for.
        ("dhcp_options", f"S{DHCP_OPTIONS_BYTES}"),
    ],
    align=True,
)

_OTHERS = {
    "protocol": ("protocol",),
    "names": ("names", "name_source"),
    "identity": ("identity", "identity_source", "dhcp_options"),
    "lookups": ANSWERS.names or (),
    "offers": OFFER.names or (),
    "patterns": ("src_signs", "dst_signs", "src_patterns", "dst_patterns"),
    "shape": (
        *(f"{side}_byte_{part}" for side in ("src", "dst") for part in ("classes", "pairs")),
        "first_sizes",
        "first_gaps",
    ),
}
# The fields that a source gives or lacks together. Each group is a bit of `flows.Missing`.
FACT_GROUPS = {
    group: (*COUNTS.get(group, ()), *FLAGS.get(group, ()), *_OTHERS.get(group, ()))
    for group in _OTHERS | COUNTS
}
