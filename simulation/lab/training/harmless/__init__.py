"""Harmless traffic for the model to learn from, one module for each kind, much of it close to an attack.

Debian's servers and clients make it where there are some (`run_all` in crowd.py). Vendors' protocols, and
clients that Debian lacks, are scripts that play one or both ends of real sockets (link.py). What they say is
made up (draw.py, documents.py, http_messages.py).
"""
