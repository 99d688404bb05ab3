"""The device list, made on demand from a segment's `context.census`.

`grouping` says which addresses are one device, `makers` who made it, and `types` what it may be, by the
rules in the TOML files. `listing` puts these together.
"""
