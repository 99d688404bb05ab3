"""Packets to flows.

Bytes pass through three compiled steps, each a folder: `capture` finds the frames in a pcap or pcapng
stream, `decode` turns frames into packet rows, and `meter` folds packet rows into flows. Payload goes no
further than `decode`. `replay` drives them over files.
"""
