"""Frames to packet rows, with a function per protocol layer.

Each layer's function reads one header at `at`, fills in its part of the packet, and returns the next `Layer`
with its offset. `frames` runs that loop, so a tunnel is just a layer that leads back to Ethernet or IP.
No function reads at or past `end`, the end of what was captured; Numba's bounds checks stand behind that.
"""
