"""Small random edits of the kinds that break parsers: lengths, counts and boundaries."""

EDGES = [0, 1, 2, 3, 4, 7, 8, 0x0A, 0x20, 0x22, 0x2D, 0x3F, 0x40, 0x7F, 0x80, 0xFE, 0xFF]
WORDS = [b"\0\0", b"\xff\xff", b"\xff" * 4, b"\x7f\xff\xff\xff", bytes(4), b"\xff" * 8, b"\r\n\r\n"]
WORDS += [b"-1", b"1e308", b"nan", b"null", b"[]", b"{}", b'""', b"9" * 20, b"\t", b"true"]


def mutate(chance, data, others):
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 3, 6))):
        # Headers come first, so edit the front most.
        at = int(chance.random() ** 2 * len(data))
        kind = chance.randrange(8)
        if kind < 3:
            data[at : at + 1] = [chance.choice(EDGES) if kind else chance.randrange(256)]
        elif kind < 5:
            word = chance.choice(WORDS)
            data[at : at + len(word)] = word
        elif kind == 5:
            del data[at : chance.choice((at + 1, at + 4, len(data)))]
        else:
            other = chance.choice(others)
            start = chance.randrange(len(other) + 1)
            piece = other[start : start + chance.randrange(40)]
            data[at : at + len(piece) * (kind == 6)] = piece
    return bytes(data)
