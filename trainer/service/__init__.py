"""Retraining on a site's own traffic, for `redshank retrain` and for the retrainer.

The `sampler` keeps a `reservoir` of flows from the features topic, and `site` tells which of them are beyond
suspicion. An `attempt` finds the `habits` that the model mistakes, makes `datasets`, has a `candidate` learn
them by `adaptation`, puts it through the `gate`, and gives a `report`. What passes enters shadow by
`delivery`, and `promotion` may take it further. `run` is the retrainer's loop, on a `schedule`.
"""
