"""The detector service: a worker whose `stage` runs the same detector as `redshank scan`.

Three things change its decisions from `outside`: roll-out orders, `feedback` and overload. The worker saves
each change with its offset before it is applied, so a replay decides the same.
"""
