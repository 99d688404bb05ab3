"""What is known of each flow before any detection sees it. Detections read it, and never change it.

`site.Site` takes a batch through the `clock`, `reading` (who sent what to whom), `devices` (which device
that is) and `baselines` (what it usually does). The result is `flows.Flows`. A baseline learns at once, and
what then turns out to be part of an incident is struck out of it again through `exclusions`.
The `census` keeps what the device list is made from.
"""
