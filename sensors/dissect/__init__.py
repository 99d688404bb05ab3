"""Link types that the compiled decoder does not know, through pyshark and Wireshark's dissectors.

It is a thousand times slower, which suits a radio's few hundred frames a second.
"""
