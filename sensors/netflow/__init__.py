"""NetFlow v5, v9 and IPFIX as flows, without I/O.

`messages` walks a datagram and keeps its records as bytes, beside the `templates` that describe them.
`fields` turns all of a template's records into one-way flows at once, `repeats` takes out what was
reported before, and `pairing` joins the directions.
"""
