"""Changing a running detector's model.

The process's `loader` follows the models topic and has each order's bundles ready. A partition's `router`
holds a detector for the current model and one for the candidate, and gives each segment to one of them.
While both score a segment, its `trial_monitor` compares them and sends the segment back if a limit is broken.
"""
