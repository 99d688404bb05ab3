"""Packets to flows.

Bytes pass through four compiled steps, each a folder: `capture` finds the frames in a pcap or pcapng stream,
`decode` turns frames into packet rows, `content` reads their payload into facts with the help of `patterns`,
and `meter` folds rows and facts into flows. `decode` hands the link types that it does not know to `dissect`.

`logs`, with `zeek` and `suricata`, and `netflow` read other tools' finished flows instead. `replay` drives
all this over `files`, and `service` runs it live and publishes the flows.
"""
