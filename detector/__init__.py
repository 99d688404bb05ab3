"""Features to incidents.

`stage.Detector` scores each batch and hands it to that segment's `segment.Segment`, whose compiled
`kernels` run the three layers flow by flow and gather what they claim into findings. When a finding is
due, the `ledger` decides whether it is told, revised or closed, and `report` words it as an incident.
Reviews are due at seconds of packet time, so nothing depends on where batches are cut.
"""
