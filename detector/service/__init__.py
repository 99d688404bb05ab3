"""The detector service: a worker whose `stage` runs the same detector as `redshank scan`.

Whatever changes its decisions from outside is a `control`.
"""
