"""Records real tools at work between network namespaces, as labelled captures. See docs/lab.md.

Each case runs in a process with its own network, mount and PID namespaces (record.py). So its traffic has no
way out, and the kernel removes its hosts and processes when it ends. A recipe (recipes/) gets a `Lab`
(network.py) of hosts (host.py), each with a made-up name and root folder (root.py). The payloads are harmless
stand-ins (stand_ins.py).
"""
