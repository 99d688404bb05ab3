"""The marks around each piece of the text that patterns are run over. No text protocol has these bytes."""

# A line break lets `^` and `$` match at a piece's ends.
STREAM_START = b"\x1d\x1d\n"
MIDSTREAM = b"\x1e\x1e\x1e"
PIECE_END = b"\n\x1e\x1c"
