"""Finds the frames in a pcap or pcapng stream. `parser` reads the headers; `index` walks the records."""
